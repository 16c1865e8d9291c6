// The sender's side of the tus protocol (tus.io): begin an upload, ask how much has arrived, and send the rest.

import { headersOf, Refusal, request } from "../api.js";
import { sleep } from "../dom.js";

const TUS = { "Tus-Resumable": "1.0.0" };
const BYTES_PER_REQUEST = 256e6;
const SILENCE_MS = 60000;
const MOST_TRIES_WITHOUT_PROGRESS = 5;

const base64 = (text) => btoa(String.fromCharCode(...new TextEncoder().encode(text)));

// `sender` is { user, signal } throughout.
export async function begin(size, metadata, sender) {
  const pairs = Object.entries(metadata).map(([key, value]) => `${key} ${base64(value)}`);
  const headers = { ...TUS, "Upload-Length": size, "Upload-Metadata": pairs.join(",") };
  const response = await request("POST", "uploads", { headers, ...sender });
  return response.headers.get("Location").split("/").pop();
}

export const giveUp = (id, user) => request("DELETE", `uploads/${id}`, { headers: TUS, user });

// Tries again for as long as the server is away.
export async function patiently(action, { signal }, onWait) {
  for (let seconds = 1; ; seconds = Math.min(2 * seconds, 15)) {
    try {
      return await action();
    } catch (error) {
      if (!error.isPassing) throw error;
    }
    onWait();
    await sleep(1000 * seconds);
    signal.throwIfAborted();
  }
}

export async function send(id, blob, sender, { onProgress, onWait }) {
  const ask = () => request("HEAD", `uploads/${id}`, { headers: TUS, ...sender });
  for (let before = -1, tries = 0; ; ) {
    const offset = Number((await patiently(ask, sender, onWait)).headers.get("Upload-Offset"));
    onProgress(offset);
    if (offset === blob.size) return;
    [before, tries] = [offset, offset === before ? tries + 1 : 0];
    // A browser reports a file that it cannot read as a lost connection.
    if (tries === MOST_TRIES_WITHOUT_PROGRESS) {
      throw new Error("nothing gets through; if a file was changed, moved or unplugged, choose the files again");
    }
    await sleep(1000 * tries);
    try {
      await patch(id, blob.slice(offset, offset + BYTES_PER_REQUEST), offset, sender, onProgress);
    } catch (error) {
      // Asking again settles a 401 too, by showing the sign-in.
      if (!error.isPassing && ![401, 409].includes(error.status)) throw error;
    }
  }
}

// Only XMLHttpRequest reports an upload's progress.
function patch(id, part, offset, { user, signal }, onProgress) {
  signal.throwIfAborted();
  const sending = new XMLHttpRequest();
  const abort = () => sending.abort();
  let silence = setTimeout(abort, SILENCE_MS);
  signal.addEventListener("abort", abort);
  sending.open("PATCH", `api/uploads/${id}`);
  const headers = { ...TUS, ...headersOf(user), "Upload-Offset": offset, "Content-Type": "application/offset+octet-stream" };
  for (const [name, value] of Object.entries(headers)) sending.setRequestHeader(name, value);
  sending.upload.onprogress = ({ loaded }) => {
    clearTimeout(silence);
    silence = setTimeout(abort, SILENCE_MS);
    onProgress(offset + loaded);
  };
  return new Promise((resolve, reject) => {
    sending.onloadend = () => {
      clearTimeout(silence);
      signal.removeEventListener("abort", abort);
      if (sending.status === 204) resolve();
      else reject(new Refusal(sending.status, sending.responseText));
    };
    sending.send(part);
  });
}
