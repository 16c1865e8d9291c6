// Talking to the service. The session lives in a cookie that no script can read.

import { byId, complain } from "./dom.js";

// It names the user whom this page shows. The service refuses the request if another tab has signed someone else in.
const PAGE_HEADER = "X-Shollkit-Page";

export const session = { account: null, onEnd() {} };

export class Refusal extends Error {
  constructor(status, text) {
    super(status ? reason(status, text) : "the server cannot be reached; try again when it is back");
    this.status = status;
  }

  // Whether the same request may succeed in a moment.
  get isPassing() {
    return [0, 408, 502, 503, 504].includes(this.status);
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

export const headersOf = (user) => (user ? { [PAGE_HEADER]: encodeURIComponent(user) } : {});

export async function request(method, path, { json, headers, signal, user = session.account?.user } = {}) {
  headers = { ...headersOf(user), ...(json && { "Content-Type": "application/json" }), ...headers };
  const response = await fetch(`api/${path}`, { method, headers, signal, body: json && JSON.stringify(json) }).catch(
    (error) => Promise.reject(signal?.aborted ? error : new Refusal(0)),
  );
  if (response.ok) return response;
  if (response.status === 401 && user && user === session.account?.user) session.onEnd();
  throw new Refusal(response.status, await response.text());
}

export async function call(method, path, options) {
  const response = await request(method, path, options);
  return response.status === 204 ? null : response.json();
}

// Calls `look` until the screen is left: often while it returns true, else seldom. Returns a way to look at once.
export function watch(signal, look) {
  let timer;
  let looks = Promise.resolve();
  const again = () => (looks = looks.then(once));
  async function once() {
    clearTimeout(timer);
    if (signal.aborted) return;
    let delay = 3000;
    try {
      delay = (await look()) ? 700 : 15000;
      byId("offline").hidden = true;
    } catch (error) {
      if (signal.aborted) return;
      if (error.isPassing) byId("offline").hidden = false;
      else complain(error.message);
      if (error.status === 404) return;
    }
    timer = setTimeout(again, delay);
  }
  again();
  return again;
}
