// The first screen: somewhere to drop files, and the lab's studies.

import { call, session, watch } from "../api.js";
import { button, counted, el, link, sizeText } from "../dom.js";
import { chooser, studiesIn, takeDrops } from "../sending/dropped.js";
import { arrivals, enqueue } from "../sending/uploads.js";
import { browseServer } from "./folders.js";
import { deleteButton, isBusy, reportLink, showStatus } from "./status.js";

const JOBS_PER_PAGE = 100;

export function showHome(screen, signal) {
  const send = (files) => studiesIn(files).forEach(enqueue);
  const cards = new Map();
  let pages = 1;

  const onServer = button("Browse the server", () => browseServer(screen, (job) => arrived(job, true)));
  const [meter, diskText] = [el("meter", { high: 0.9, optimum: 0 }), el("span")];
  const list = el("ul", { id: "jobs" });
  const nothing = el("p.quiet", { hidden: true }, "None yet. Once a study has arrived you can close this page: the work goes on.");
  const older = button("Show older studies", () => pages++ && refresh());
  older.hidden = true;
  onServer.hidden = !session.account.roots.length;
  screen.append(
    el(
      "section.drop",
      el("h2", "Drop your files here"),
      el("p.quiet", "A folder of images or tracings, loose files, a zip, or one spreadsheet of counts."),
      el("div.row", chooser("Choose a folder", send, { folder: true, style: ".primary" }), chooser("Choose files", send), onServer),
    ),
    el("div.heading.section", el("h2", "Your studies"), el("span.quiet.small", meter, " ", diskText)),
    list,
    nothing,
    older,
  );

  function arrived(job, isLast) {
    if (isLast && job.goal === "draft" && !job.runs) location.hash = `#/jobs/${job.id}/setup`;
    else refresh();
  }

  function showJobs(jobs) {
    for (const [id, card] of cards) {
      if (jobs.some((job) => job.id === id)) continue;
      card.remove();
      cards.delete(id);
    }
    jobs.forEach((job, place) => {
      if (!cards.has(job.id)) cards.set(job.id, el("li.card.job"));
      const card = cards.get(job.id);
      const title = () => el("h3", el("a", { href: `#/jobs/${job.id}` }, job.name));
      showStatus(card, job, { title, actions: () => actions(job, refresh), refresh });
      if (list.children[place] !== card) list.insertBefore(card, list.children[place] ?? null);
    });
    nothing.hidden = jobs.length > 0;
    older.hidden = jobs.length < pages * JOBS_PER_PAGE;
  }

  const refresh = watch(signal, async () => {
    const offsets = Array.from({ length: pages }, (_, page) => page * JOBS_PER_PAGE);
    const asked = ["account", ...offsets.map((at) => `jobs?limit=${JOBS_PER_PAGE}&offset=${at}`)];
    const [account, ...lists] = await Promise.all(asked.map((path) => call("GET", path, { signal })));
    session.account = account;
    meter.value = account.disk_used / account.disk_quota;
    diskText.textContent = `${sizeText(account.disk_used)} of ${sizeText(account.disk_quota)} used`;
    onServer.hidden = !account.roots.length;
    showJobs(lists.flat());
    return lists.flat().some(isBusy);
  });
  takeDrops(signal, send);
  arrivals.addEventListener("job", ({ detail }) => arrived(detail.job, detail.isLast), { signal });
}

function actions(job, refresh) {
  const page = `#/jobs/${job.id}`;
  return [
    job.state === "draft" && link("Set it up", `${page}/setup`, ".primary"),
    job.state === "failed" && link("Mend it", page, ".primary"),
    job.state === "done" && [link("See the finding", page, ".primary"), reportLink(job, job.runs, "Read the report")],
    job.state === "done" && job.failed_files > 0 && el("a.warning", { href: page }, `${counted(job.failed_files, "file")} could not be used`),
    deleteButton(job, refresh),
  ];
}
