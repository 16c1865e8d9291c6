// The uploads of this page, each with its card. One is sent at a time, which leaves the browser connections for watching.
// Each belongs to the user who chose it, and is never sent as anyone else.

import { call, session } from "../api.js";
import { button, byId, counted, dayText, el, fill, refill, sentence, sizeText, sleep } from "../dom.js";
import { isArchive } from "./dropped.js";
import { tarOf } from "./tar.js";
import * as tus from "./tus.js";

let uploads = [];
let unfinished = []; // on the server, from before a reload

// Tells the screens of each job that has taken an upload.
export const arrivals = new EventTarget();

// With `job`, the files are added to it, under the folder `into`.
export function enqueue({ files, name, job, into = "" }) {
  files = files.toSorted((one, other) => (one.path < other.path ? -1 : 1));
  const fingerprint = fingerprintOf(files, job, into);
  const same = uploads.find((upload) => upload.fingerprint === fingerprint);
  if (same && same.state !== "failed") return;
  const blob = files.length === 1 && isArchive(files[0].path) ? files[0].file : tarOf(files);
  const upload = { user: session.account.user, name, job, into, blob, fingerprint, count: files.length, sent: 0 };
  uploads = [...uploads.filter((other) => other !== same), Object.assign(upload, { state: "waiting", card: el("li.card.job") })];
  sendNext();
}

export function pauseUploads() {
  for (const upload of uploads) upload.stop?.abort();
}

export function forgetUploads() {
  pauseUploads();
  [uploads, unfinished] = [[], []];
  show();
}

// Whoever has signed in carries on with their own uploads, and never sees another's.
export function uploadsOf(user) {
  [uploads, unfinished] = [uploads.filter((upload) => upload.user === user), []];
  sendNext();
  findUnfinished().catch(() => {});
}

async function findUnfinished() {
  const { user } = session.account;
  const found = await call("GET", "uploads");
  if (user === session.account?.user) unfinished = found.map((upload) => ({ ...upload, card: el("li.card.job") }));
  show();
  return found;
}

async function sendNext() {
  const isBusy = uploads.some(({ state }) => state === "uploading");
  const upload = !isBusy && uploads.find(({ state, user }) => state === "waiting" && user === session.account?.user);
  if (!upload) return show();
  Object.assign(upload, { state: "uploading", stop: new AbortController() });
  show();
  try {
    const job = await deliver(upload, { user: upload.user, signal: upload.stop.signal });
    remove(upload);
    arrivals.dispatchEvent(new CustomEvent("job", { detail: { job, isLast: !uploads.length } }));
  } catch (error) {
    Object.assign(upload, upload.stop.signal.aborted ? { state: "waiting" } : { state: "failed", error });
    if (error.status === 400) await giveUp(upload).catch(() => {}); // no retry can mend it
  }
  sendNext();
}

async function deliver(upload, sender) {
  const { blob, fingerprint } = upload;
  const update = (facts) => Object.assign(upload, facts) && show();
  const onWait = () => update({ isCutOff: true });
  const patiently = (action) => tus.patiently(action, sender, onWait);

  const account = await patiently(() => call("GET", "account", sender));
  const begun = (await patiently(findUnfinished)).find((other) => other.fingerprint === fingerprint && other.size === blob.size);
  checkBeforeSending(upload, account, begun?.size ?? 0);
  const filename = `${upload.name.slice(0, 120)}.tar`;
  upload.id = begun?.id ?? (await patiently(() => tus.begin(blob.size, { filename, fingerprint }, sender)));
  await tus.send(upload.id, blob, sender, { onProgress: (sent) => update({ sent, isCutOff: false }), onWait });

  if (!upload.job) return patiently(() => call("POST", `jobs?upload=${upload.id}&start=prepared`, sender));
  const path = `jobs/${upload.job}`;
  // The job may still be taking in the upload before this one.
  while (isTakingFiles(await patiently(() => call("GET", path, sender)))) await sleep(500);
  return call("POST", `${path}/files?${new URLSearchParams({ upload: upload.id, into: upload.into })}`, sender);
}

const isTakingFiles = (job) => job.goal === "draft" && ["queued", "running"].includes(job.state);

// The server could say these only once everything had arrived.
function checkBeforeSending({ blob, count }, account, held) {
  const free = Math.max(account.disk_quota - account.disk_used + held, 0);
  if (count > account.file_limit) throw new Error(`a study may hold ${counted(account.file_limit, "file")}`);
  if (2 * blob.size > free) {
    throw new Error(`it needs ${sizeText(2 * blob.size)} to unpack, and ${sizeText(free)} of your disk is free; delete old studies`);
  }
}

// 64-bit FNV-1a. It only has to tell one lab's unfinished uploads apart.
function fingerprintOf(files, ...where) {
  const facts = JSON.stringify([where, files.map(({ path, file }) => [path, file.size, file.lastModified])]);
  let hash = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode(facts)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return hash.toString(16);
}

function remove(upload) {
  uploads = uploads.filter((other) => other !== upload);
  unfinished = unfinished.filter((other) => other.id !== upload.id);
  show();
}

async function giveUp({ id, user }) {
  if (id) await tus.giveUp(id, user).catch((error) => error.status === 404 || Promise.reject(error));
  unfinished = unfinished.filter((other) => other.id !== id);
}

async function cancel(upload) {
  upload.id ??= unfinished.find((other) => other.fingerprint === upload.fingerprint)?.id;
  upload.stop?.abort();
  remove(upload);
  await giveUp(upload);
}

function describe({ state, error, blob, sent, isCutOff, size, received, expires }) {
  if (state === "failed") return sentence(`It was not taken: ${error.message}`);
  if (state === "waiting") return `${sizeText(blob.size)}, waiting for the upload before it.`;
  if (state === "paused") {
    const way = `Choose or drop the same files again by ${dayText(expires)}, and it carries on from there.`;
    return `${sizeText(received)} of ${sizeText(size)} has arrived. ${way}`;
  }
  const way = isCutOff ? "The connection is lost; it carries on when that is back." : "Keep this page open until it has arrived.";
  return `Sent ${sizeText(sent)} of ${sizeText(blob.size)}. ${way}`;
}

function show() {
  const paused = unfinished.filter((one) => !uploads.some(({ fingerprint }) => fingerprint === one.fingerprint));
  const all = [...uploads, ...paused.map((upload) => Object.assign(upload, { state: "paused" }))];
  all.forEach(showCard);
  const list = byId("uploads");
  if (all.length !== list.children.length || all.some(({ card }, place) => list.children[place] !== card)) {
    fill(list, all.map(({ card }) => card));
  }
}

function showCard(upload) {
  const { card, state, name } = upload;
  const retry = () => Object.assign(upload, { state: "waiting" }) && void sendNext();
  card.dataset.state = state;
  refill(card, state, () => [
    el("div.heading", el("h3", name), el("span.state", state)),
    state === "uploading" && el("progress"),
    el("p.message", { role: state === "failed" ? "alert" : null }),
    el(
      "div.row",
      state === "failed" && upload.error.status !== 400 && button("Try again", retry),
      button(state === "failed" ? "Dismiss" : "Cancel", () => cancel(upload)),
    ),
  ]);
  refill(card.querySelector(".message"), describe(upload), () => describe(upload));
  if (state === "uploading") card.querySelector("progress").value = upload.sent / upload.blob.size;
}

addEventListener("beforeunload", (event) => {
  if (uploads.some(({ state }) => state !== "failed")) event.preventDefault();
});
