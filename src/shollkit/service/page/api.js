// Talking to the service. The session lives in a cookie that no script can read.

// The service takes a change from a browser only with this header, which another site's page cannot add.
const PAGE_HEADER = "X-Shollkit-Page";
const UNREACHABLE = "the server cannot be reached; jobs carry on when it is back";

export class Refusal extends Error {
  constructor(status, text) {
    super(status ? reason(status, text) : UNREACHABLE);
    this.status = status;
  }
}

function reason(status, text) {
  try {
    const { detail } = JSON.parse(text);
    if (typeof detail === "string") return detail;
  } catch {
    // A proxy's error page.
  }
  return status === 413 ? "the upload is too large for this server" : `the server answered with error ${status}`;
}

export async function call(method, path, { json, token } = {}) {
  const headers = { [PAGE_HEADER]: "1" };
  if (token) headers.Authorization = `Bearer ${token}`;
  if (json) headers["Content-Type"] = "application/json";
  const response = await fetch(`api/${path}`, { method, headers, body: json && JSON.stringify(json) }).catch(() => {
    throw new Refusal(0);
  });
  if (!response.ok) throw new Refusal(response.status, await response.text());
  return response.status === 204 ? null : response.json();
}

// Resolves once the study has arrived, or the signal has stopped it. Only XMLHttpRequest reports an upload's progress.
export function upload(files, onProgress, signal) {
  const form = new FormData();
  for (const { path, file } of files) form.append("file", file, path);
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", "api/jobs");
    request.setRequestHeader(PAGE_HEADER, "1");
    request.upload.onprogress = (event) => onProgress(event.loaded, event.total);
    request.onload = () => (request.status === 201 ? resolve() : reject(new Refusal(request.status, request.responseText)));
    request.onerror = () => reject(new Error("the upload broke off; send it again"));
    request.onabort = () => resolve();
    signal.onabort = () => request.abort();
    request.send(form);
  });
}
