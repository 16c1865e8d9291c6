// How a job stands, and what can be done with it. The list of studies and a job's own screens share these.

import { call } from "../api.js";
import { button, dayText, el, link, number, refill, sentence } from "../dom.js";

const STAGES = { unpacking: "Unpacking", copying: "Copying", scoring: "Tracing and counting" };
const NOTICE_MS = 30 * 24 * 3600e3;

export const isBusy = (job) => job.state === "queued" || job.state === "running";
export const reportLink = (job, run, label, style) => link(label, `api/jobs/${job.id}/report?run=${run}`, style, { target: "_blank" });

function timeLeft(seconds) {
  if (seconds < 60) return "under a minute";
  return seconds < 5400 ? `about ${Math.round(seconds / 60)} min` : `about ${(seconds / 3600).toFixed(1)} h`;
}

function describe(job) {
  if (job.message) return job.state === "failed" ? sentence(job.message) : job.message;
  if (job.state === "draft") return job.runs ? "The new files have arrived." : "The files have arrived. Check the design, then run it.";
  if (job.state === "queued") return job.done ? "Waiting for its turn. Finished files are kept." : "Waiting for its turn.";
  if (job.state === "cancelled") return "Finished files are kept, in case you resume it.";
  if (job.stage === "analysing") return job.goal === "run" ? "Working out the results and the report." : "Drawing the cells.";
  if (!job.stage) return "Starting.";
  const left = job.seconds_left === null ? "" : `, ${timeLeft(job.seconds_left)} left`;
  return `${STAGES[job.stage]}: ${number(job.done)} of ${number(job.total)} files${left}.`;
}

export function change(job, label, action, refresh, style) {
  return button(label, () => call("POST", `jobs/${job.id}/${action}`).finally(refresh), style);
}

// `title` and `actions` build those parts. The buttons stay put while only the progress moves.
export function showStatus(card, job, { title, actions, refresh }) {
  const { done, total, stage, seconds_left, bytes, message, ...facts } = job;
  card.dataset.state = job.state;
  refill(card, facts, () => [
    el("div.heading", title(), el("span.state", job.state), el("time.quiet.small", dayText(job.created))),
    job.state === "running" && el("progress"),
    el("p.message"),
    job.left_out && el("p.notice", job.left_out),
    job.is_changed && !isBusy(job) && el("p.notice", "It has changed since its last results. Run it again to count the changes."),
    expiry(job, refresh),
    el("div.row", actions(), isBusy(job) && change(job, "Cancel", "cancel", refresh), job.state === "cancelled" && change(job, "Resume", "resume", refresh)),
  ]);
  refill(card.querySelector(".message"), describe(job), () => describe(job));
  if (total && stage && stage !== "analysing") card.querySelector("progress")?.setAttribute("value", done / total);
  else card.querySelector("progress")?.removeAttribute("value");
}

function expiry(job, refresh) {
  if (!job.expires || isBusy(job)) return null;
  const isSoon = new Date(job.expires) - Date.now() < NOTICE_MS;
  const text = `It will be deleted on ${dayText(job.expires)}, with its results. `;
  return el(isSoon ? "p.notice" : "p.quiet.small", text, change(job, "Keep it longer", "keep", refresh, ".plain.inline"));
}

export function deleteButton(job, then) {
  const remove = async () => {
    if (!confirm(`Delete “${job.name}” from the server, with its results and reviews?`)) return;
    await call("DELETE", `jobs/${job.id}`);
    await then();
  };
  return !isBusy(job) && button("Delete", remove, ".plain.last");
}

export const backTo = (href, label) => el("p.back", el("a", { href }, `← ${label}`));
