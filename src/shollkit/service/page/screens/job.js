// One job: how it stands, its finding and main figure, what failed, its links and its earlier results.

import { call, watch } from "../api.js";
import { counted, el, link, refill, sentence, timeText } from "../dom.js";
import { chooser } from "../sending/dropped.js";
import { arrivals, enqueue } from "../sending/uploads.js";
import { linksCard } from "./links.js";
import { backTo, change, deleteButton, isBusy, reportLink, showStatus } from "./status.js";

export function showJob(screen, signal, id) {
  const [status, failures, results] = [el("section.card.job", { hidden: true }), el("div"), el("div")];
  screen.append(backTo("#/", "Your studies"), status, failures, results);
  let runs = [];

  const refresh = watch(signal, async () => {
    const job = await call("GET", `jobs/${id}`, { signal });
    if (job.runs !== runs.length) runs = await call("GET", `jobs/${id}/runs`, { signal });
    document.title = `${job.name} – shollkit`;
    status.hidden = false;
    showStatus(status, job, { title: () => el("h2", job.name), actions: () => actions(job, refresh), refresh });
    refill(failures, [job.failures, isBusy(job)], () => !isBusy(job) && job.failed_files > 0 && failuresCard(job));
    refill(results, [runs, job.state === "done", isBusy(job)], () => runs.length > 0 && [findingCard(job, runs[0]), linksCard(job, runs[0], refresh), earlierCard(job, runs.slice(1))]);
    return isBusy(job);
  });
  arrivals.addEventListener("job", refresh, { signal });
}

function actions(job, refresh) {
  if (isBusy(job)) return [];
  const page = `#/jobs/${job.id}`;
  const isNew = job.state === "draft" && !job.runs;
  const needsSetup = isNew || job.state === "failed";
  const again = job.has_files ? ["Run again", "run"] : ["Try again", "resume"];
  return [
    job.has_files && link(isNew ? "Set it up" : "Change the set-up or files", `${page}/setup`, needsSetup ? ".primary" : ""),
    job.cells_to_review > 0 && link(`Review ${counted(job.cells_to_review, "cell")}`, `${page}/review`),
    !isNew && (job.has_files || job.state === "failed") && change(job, ...again, refresh, job.is_changed && !needsSetup ? ".primary" : ""),
    deleteButton(job, () => (location.hash = "#/")),
  ];
}

function failuresCard(job) {
  const rows = Object.entries(job.failures).map(([path, why]) => {
    const replace = ([{ file }]) => enqueue({ files: [{ path, file }], name: path, job: job.id });
    return el("li", el("strong", path), el("p.quiet", sentence(why)), chooser("Replace it", replace, { multiple: false }));
  });
  const more = job.failed_files > rows.length && el("p.quiet.small", "The report lists them all.");
  return el("section.card", el("h2.warning", `${counted(job.failed_files, "file")} could not be used`), el("ul.entries", rows), more);
}

function findingCard(job, run) {
  const path = `api/jobs/${job.id}`;
  const finding = ({ term, headline, support, detected }) =>
    el(
      detected ? "div.finding.detected" : "div.finding",
      run.findings.length > 1 && el("h3", term),
      el("p.headline", headline),
      el("ul.points", support.map((text) => el("li", text))),
    );
  const warnings = el("details", el("summary.warning", `Read ${counted(run.warnings.length, "warning")} before relying on this`), el("ul.points", run.warnings.map((text) => el("li", text))));
  return el(
    "section.card",
    el("div.heading", el("h2", job.state === "done" ? "Finding" : "Finding of the last finished run"), el("span.quiet.small", `Run ${run.number}, ${timeText(run.finished)}`)),
    el(
      "div.beside",
      el("div", run.findings.length ? run.findings.map(finding) : el("p.headline", run.summary), run.warnings.length > 0 && warnings),
      el("img.figure", { src: `${path}/figure.svg?run=${run.number}`, alt: "Sholl profiles: intersections against the radius" }),
    ),
    el(
      "div.row",
      reportLink(job, run.number, "Read the report", ".primary"),
      link("Download results", `${path}/results.zip?run=${run.number}&inputs=false`),
      !isBusy(job) && link("Download for napari", `${path}/results.zip?run=${run.number}`, "", { title: "The study with its files, reviews and results" }),
    ),
  );
}

function earlierCard(job, runs) {
  const row = (run) =>
    el(
      "li",
      el("strong", `Run ${run.number}`),
      el("span.quiet", ` ${timeText(run.finished)}. ${run.summary}`),
      run.findings.length > 0 && el("p", run.findings[0].headline),
      el("div.row", reportLink(job, run.number, "Report"), link("Results", `api/jobs/${job.id}/results.zip?run=${run.number}&inputs=false`)),
    );
  return runs.length > 0 && el("section.card", el("h2", "Earlier results"), el("ul.entries", runs.map(row)));
}
