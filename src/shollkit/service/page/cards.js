// A job's card. Users' words go in as text, never as markup.

const STAGES = { unpacking: "Unpacking", copying: "Copying", scoring: "Scoring" };

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");

export function sizeText(bytes) {
  const [unit, scale] = [["TB", 1e12], ["GB", 1e9], ["MB", 1e6]].find(([, least]) => bytes >= least) ?? ["kB", 1e3];
  return `${Number((bytes / scale).toPrecision(3))} ${unit}`;
}

function timeText(seconds) {
  if (seconds < 60) return "under a minute";
  return seconds < 5400 ? `about ${Math.round(seconds / 60)} min` : `about ${(seconds / 3600).toFixed(1)} h`;
}

function describe(job) {
  if (job.message) return job.message;
  if (job.state === "queued") return job.done ? "Waiting for its turn. Finished files are kept." : "Waiting for its turn.";
  if (job.state === "cancelled") return "Finished files are kept, in case you resume it.";
  if (job.stage === "analysing") return "Testing the groups and writing the report.";
  if (!job.stage) return "Starting.";
  const left = job.seconds_left === null ? "" : `, ${timeText(job.seconds_left)} left`;
  return `${STAGES[job.stage]}: ${job.done.toLocaleString()} of ${job.total.toLocaleString()} files${left}.`;
}

export function newCard() {
  return document.getElementById("job").content.firstElementChild.cloneNode(true);
}

export function showJob(card, job) {
  const part = (selector) => card.querySelector(selector);
  // Writing the same text again would drop the user's selection.
  const write = (selector, text) => part(selector).textContent !== text && (part(selector).textContent = text);
  const isIn = (...states) => states.includes(job.state);

  card.dataset.state = job.state;
  write(".name", job.name);
  write(".state", job.state);
  write(".message", describe(job));
  write("time", new Date(job.created).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }));

  part("progress").hidden = !isIn("running", "uploading");
  if (job.total && job.stage !== "analysing") part("progress").value = job.done / job.total;
  else part("progress").removeAttribute("value");

  part("details").hidden = !(isIn("done") && job.failed_files);
  write("summary", `${job.failed_files === 1 ? "1 file" : `${job.failed_files} files`} could not be used`);

  const links = { ".report": "report", ".results": "results.zip?inputs=false", ".study": "results.zip" };
  for (const [selector, path] of Object.entries(links)) {
    part(selector).hidden = !isIn("done");
    part(selector).href = `api/jobs/${job.id}/${path}`;
  }
  part(".cancel").hidden = !isIn("uploading", "queued", "running");
  part(".resume").hidden = !isIn("failed", "cancelled");
  part(".delete").hidden = !isIn("done", "failed", "cancelled");
}

export function showFailures(card, failures) {
  const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  const rows = Object.entries(failures).flatMap(([file, why]) => [element("dt", file), element("dd", why)]);
  card.querySelector("dl").replaceChildren(...rows);
}
