// The page: sign in, send a study, watch it, and fetch its results.

import { call, upload } from "./api.js";
import { newCard, sentence, showFailures, showJob, sizeText } from "./cards.js";
import { chosenFolder, chosenZips, droppedStudies } from "./dropped.js";

const JOBS_PER_PAGE = 100;
const BUSY_MS = 1000;
const IDLE_MS = 15000;

const byId = (id) => document.getElementById(id);
const cards = new Map();
let account = null;
let pagesShown = 1;
let timer;
let latestRefresh = 0;
let refreshFailed = false;

function complain(text) {
  byId("problem").textContent = text ? sentence(text) : "";
  byId("problem").hidden = !text;
  if (text) byId("problem").scrollIntoView({ block: "nearest" });
}

// Run what the user asked for, say so if it fails, and show where things then stand.
async function act(action) {
  complain("");
  try {
    await action();
  } catch (error) {
    complain(error.message);
  }
  await refresh();
}

async function refresh() {
  clearTimeout(timer);
  const thisRefresh = ++latestRefresh;
  let delay = IDLE_MS;
  try {
    const me = await call("GET", "account");
    const offsets = Array.from({ length: pagesShown }, (_, page) => page * JOBS_PER_PAGE);
    const jobs = (await Promise.all(offsets.map((at) => call("GET", `jobs?limit=${JOBS_PER_PAGE}&offset=${at}`)))).flat();
    if (thisRefresh !== latestRefresh) return;
    showAccount(me);
    showJobs(jobs);
    if (refreshFailed) complain("");
    refreshFailed = false;
    if (jobs.some((job) => job.state === "queued" || job.state === "running")) delay = BUSY_MS;
  } catch (error) {
    if (thisRefresh !== latestRefresh) return;
    if (error.status === 401) {
      showAccount(null);
      showJobs([]);
      return;
    }
    if (!refreshFailed) complain(error.message);
    refreshFailed = true;
    delay = 3 * BUSY_MS;
  }
  timer = setTimeout(refresh, delay);
}

function showAccount(me) {
  const rootsChanged = String(me?.roots) !== String(account?.roots);
  account = me;
  byId("sign-in").hidden = Boolean(me);
  byId("signed-in").hidden = byId("sign-out").hidden = !me;
  byId("who").textContent = me?.user ?? "";
  if (!me) return byId("token").focus();
  byId("disk").value = me.disk_used / me.disk_quota;
  byId("disk-text").textContent = `${sizeText(me.disk_used)} of ${sizeText(me.disk_quota)} used`;
  byId("on-server").hidden = !me.roots.length;
  if (rootsChanged) {
    byId("roots").replaceChildren(...me.roots.map((root) => new Option(root)));
    byId("server-folder").placeholder = `${me.roots[0]}/my-study`;
  }
}

function showJobs(jobs) {
  const list = byId("jobs");
  const ids = new Set(jobs.map((job) => job.id));
  for (const [id, card] of cards) {
    if (ids.has(id)) continue;
    card.remove();
    cards.delete(id);
  }
  jobs.forEach((job, place) => {
    if (!cards.has(job.id)) cards.set(job.id, jobCard(job));
    const card = cards.get(job.id);
    showJob(card, job);
    if (list.children[place] !== card) list.insertBefore(card, list.children[place] ?? null);
  });
  byId("nothing").hidden = jobs.length > 0 || byId("uploads").children.length > 0;
  byId("older").hidden = jobs.length < pagesShown * JOBS_PER_PAGE;
}

function jobCard(job) {
  const card = newCard();
  const path = `jobs/${job.id}`;
  card.querySelector(".cancel").onclick = () => act(() => call("POST", `${path}/cancel`));
  card.querySelector(".resume").onclick = () => act(() => call("POST", `${path}/resume`));
  card.querySelector(".delete").onclick = () => {
    if (confirm(`Delete “${job.name}” and its results from the server?`)) act(() => call("DELETE", path));
  };
  card.querySelector("summary").onclick = () => act(async () => showFailures(card, (await call("GET", path)).failures));
  return card;
}

// A browser shows the server's refusal only once it has sent everything, so what can be known now is checked here.
function checkBeforeSending(files) {
  const size = files.reduce((total, { file }) => total + file.size, 0);
  const free = Math.max(account.disk_quota - account.disk_used, 0);
  const isOneZip = files.length === 1 && /^[^/]*\.zip$/i.test(files[0].path);
  if (!isOneZip && !files.some(({ path }) => path.endsWith("/study.toml"))) {
    throw new Error("it holds no study.toml; make one with shollkit init, or in napari");
  }
  if (files.length > account.file_limit) throw new Error(`a study may hold ${account.file_limit.toLocaleString()} files`);
  if (size > account.upload_limit) throw new Error(`an upload may take up to ${sizeText(account.upload_limit)}`);
  if (2 * size > free) throw new Error(`it needs ${sizeText(2 * size)} to unpack, and ${sizeText(free)} of your disk is free`);
}

async function send(files) {
  const name = files[0]?.path.split("/")[0] ?? "The folder";
  const card = newCard();
  const stop = new AbortController();
  const created = new Date();
  const show = (done, total) => {
    const message = `Sent ${sizeText(done)}${total ? ` of ${sizeText(total)}` : ""}. Keep this page open until it has arrived.`;
    showJob(card, { name, state: "uploading", created, done, total, message });
  };
  try {
    checkBeforeSending(files);
    card.querySelector(".cancel").onclick = () => stop.abort();
    show(0, 0);
    byId("uploads").append(card);
    byId("nothing").hidden = true;
    await upload(files, show, stop.signal);
  } catch (error) {
    throw new Error(`“${name}” was not taken: ${error.message}`);
  } finally {
    card.remove();
  }
}

// One at a time, which leaves the browser connections for watching. One refusal does not hold up the rest.
async function sendAll(studies) {
  const refusals = [];
  for (const files of studies) {
    await send(files).catch((error) => refusals.push(sentence(error.message)));
    await refresh();
  }
  if (refusals.length) throw new Error(refusals.join(" "));
}

function onSubmit(id, action) {
  byId(id).onsubmit = (event) => {
    event.preventDefault();
    act(async () => {
      await action();
      byId(id).reset();
    });
  };
}

function onChoice(button, input, studiesOf) {
  byId(button).onclick = () => byId(input).click();
  byId(input).onchange = () => {
    const studies = studiesOf(byId(input).files);
    byId(input).value = "";
    act(() => sendAll(studies));
  };
}

onSubmit("sign-in", async () => {
  const notAToken = new Error("that token is not valid; copy all of it, or ask the administrator for a new one");
  const token = byId("token").value.trim();
  if (!/^[\w-]+$/.test(token)) throw notAToken;
  await call("POST", "session", { token }).catch((error) => Promise.reject(error.status === 401 ? notAToken : error));
});
onSubmit("on-server", () => call("POST", "jobs/from-folder", { json: { folder: byId("server-folder").value.trim() } }));
onChoice("choose-zip", "zip-input", chosenZips);
onChoice("choose-folder", "folder-input", chosenFolder);
byId("sign-out").onclick = () => act(() => call("DELETE", "session"));
byId("older").onclick = () => act(() => pagesShown++);

// The whole window takes a drop: a near miss would make the browser leave the page to show the file.
document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
};
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  if (account) act(async () => sendAll(await droppedStudies(event.dataTransfer)));
};
window.onbeforeunload = (event) => {
  if (byId("uploads").children.length) event.preventDefault();
};

refresh();
