// The gallery: blinded, the most doubtful first, judged by key. Each verdict is saved as it is given.

import { call, session, watch } from "../api.js";
import { button, complain, el, fill, link, number, pager, repeating, sentence } from "../dom.js";
import { closeUp } from "./close_up.js";
import { drawing } from "./drawing.js";
import { backTo, isBusy, showStatus } from "./status.js";

const PER_SCREEN = 24;
const KEYS = "A accepts, X excludes, U takes a verdict back, and the arrows, or B and N, move. Z opens a close-up, where H hides the tracing.";

// Verdicts are sent one after another, so the last one given is the one that stays, even after the screen is left.
let saving = Promise.resolve();
let unsaved = 0;
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

// Shows the job's progress for as long as it runs, as it does when a trial has just been started.
function atRest(id, signal, place) {
  const card = place.appendChild(el("section.card.job", { hidden: true }));
  const waited = new AbortController();
  return new Promise((resolve) => {
    const refresh = watch(AbortSignal.any([signal, waited.signal]), async () => {
      const job = await call("GET", `jobs/${id}`, { signal });
      card.hidden = !isBusy(job);
      showStatus(card, job, { title: () => el("h2", job.name), actions: () => [], refresh });
      if (isBusy(job)) return true;
      waited.abort();
      resolve(job);
    });
  });
}

export async function showReview(screen, signal, id) {
  const path = `jobs/${id}/cells`;
  const screens = new Map(); // by offset, so that the next one can be fetched ahead
  let [total, tally, cells, at] = [0, {}, [], 0];
  let moving = Promise.resolve();

  const [grid, pages, counts, heading] = [el("ul.gallery"), el("div"), el("span.quiet.small"), el("div")];
  const reason = el("input", { placeholder: "Why? (optional)", ariaLabel: "Reason for excluding", maxLength: 200 });
  const controls = el(
    "div.row",
    button("Accept", () => judge("accepted"), ".accept"),
    button("Exclude", () => judge("excluded"), ".exclude"),
    reason,
    button("Take back", () => judge("unreviewed")),
    repeating("←", () => step(-1), { ariaLabel: "Previous cell" }),
    repeating("→", () => step(1), { ariaLabel: "Next cell" }),
  );
  const large = closeUp(path, signal, controls);
  const current = () => cells[at - cells[0].place];
  // Keys pressed while a screen loads take their turn, so that none lands on the wrong cell.
  const inTurn = (action) => void (moving = moving.then(action).catch(explain));
  const step = (by) => inTurn(() => goTo(at + by));
  const explain = (error) => signal.aborted || error.status === 401 || (large.dialog.close(), complain(error.message));

  function fetchScreen(offset) {
    if (!screens.has(offset)) {
      screens.set(offset, call("GET", `${path}?offset=${offset}&limit=${PER_SCREEN}`, { signal }));
      screens.get(offset).catch(() => screens.delete(offset));
    }
    return screens.get(offset);
  }

  async function goTo(place) {
    place = Math.min(Math.max(place, 0), total - 1);
    const offset = place - (place % PER_SCREEN);
    const isNewScreen = cells[0]?.place !== offset;
    if (isNewScreen) {
      grid.ariaBusy = "true";
      cells = (await fetchScreen(offset).finally(() => (grid.ariaBusy = null))).cells;
      fill(grid, cells.map(tile));
      fill(pages, pager(offset, PER_SCREEN, total, (to) => inTurn(() => goTo(to))));
      if (offset + PER_SCREEN < total) fetchScreen(offset + PER_SCREEN);
    }
    at = place;
    showMarks();
    current().element.scrollIntoView({ block: "nearest" });
    if (large.dialog.open) large.show(current());
  }

  function tile(cell) {
    const choose = () => inTurn(() => (cell.place === at ? large.dialog.open || large.open(cell) : goTo(cell.place)));
    const picture = cell.tile.box ? drawing(cell.tile) : el("p.small", sentence(cell.tile.problem));
    const doubts = el("p.small.warning", cell.doubts.map(sentence).join(" "));
    cell.element = el("li", { onclick: choose }, picture, el("div.heading", el("strong", `Cell ${cell.place + 1}`), el("span.state")), doubts);
    return cell.element;
  }

  function showMarks() {
    for (const { element, verdict, reason, place } of cells) {
      element.dataset.verdict = verdict;
      element.ariaCurrent = place === at ? "true" : null;
      fill(element.querySelector(".state"), verdict === "unreviewed" ? "" : verdict).title = reason;
    }
    const parts = [`${number(tally.accepted)} accepted`, `${number(tally.excluded)} excluded`, `${number(tally.unreviewed)} to go`];
    fill(counts, `${parts.join(", ")}. ${unsaved ? "Saving…" : "All saved."}`);
  }

  function mark(cell, judgement) {
    tally[cell.verdict]--;
    tally[judgement.verdict]++;
    Object.assign(cell, judgement);
  }

  function judge(verdict) {
    const judgement = { verdict, reason: verdict === "excluded" ? reason.value : "" };
    if (verdict === "excluded") reason.value = "";
    inTurn(() => {
      const cell = current();
      cell.saved ??= { verdict: cell.verdict, reason: cell.reason };
      mark(cell, judgement);
      unsaved++;
      const { user } = session.account;
      saving = saving.then(() => save(cell, judgement, user));
      return goTo(verdict === "unreviewed" ? at : at + 1);
    });
  }

  async function save(cell, judgement, user) {
    try {
      await call("PUT", `${path}/${cell.id}/verdict`, { json: judgement, user });
      cell.saved = judgement;
    } catch (error) {
      mark(cell, cell.saved);
      large.dialog.close();
      complain(`the verdict on cell ${cell.place + 1} was not saved: ${error.message}`);
    }
    unsaved--;
    showMarks();
  }

  function onKey(event) {
    if (event.target === reason && event.key === "Enter") return void (reason.blur(), judge("excluded"));
    if (event.target === reason || event.ctrlKey || event.metaKey || event.altKey) return;
    const columns = large.dialog.open ? 1 : getComputedStyle(grid).gridTemplateColumns.split(" ").length;
    const once = (action) => () => event.repeat || action();
    const action = {
      a: once(() => judge("accepted")),
      x: once(() => judge("excluded")),
      u: once(() => judge("unreviewed")),
      z: once(() => inTurn(() => (large.dialog.open ? large.dialog.close() : large.open(current())))),
      b: () => step(-1),
      n: () => step(1),
      arrowleft: () => step(-1),
      arrowright: () => step(1),
      arrowup: () => step(-columns),
      arrowdown: () => step(columns),
      ...(large.dialog.open && large.keys),
    }[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action();
  }

  async function run() {
    await moving;
    await saving;
    await call("POST", `jobs/${id}/run`);
    location.hash = `#/jobs/${id}`;
  }

  screen.append(heading);
  fill(heading, backTo(`#/jobs/${id}`, "The study"));
  try {
    await saving;
    const job = await atRest(id, signal, heading);
    const first = await fetchScreen(0);
    ({ total, tally } = first);
    const isTrial = job.goal === "trial";
    heading.append(
      el("div.heading", el("h2", isTrial ? "The trial's tracings" : "Review"), el("div.row", isTrial && link("Change the set-up", `#/jobs/${id}/setup`), button(isTrial ? "Run the whole study" : "Run again with these verdicts", run, ".primary"))),
      el("p.quiet", total ? "The most doubtful cells come first, and nothing shows their group. Click a cell to choose it, and again for a close-up." : "There are no cells to review until the study has been run."),
    );
    if (job.state === "failed") heading.append(el("p.notice", sentence(job.message)));
    if (isTrial && job.failed_files) heading.append(...Object.entries(job.failures).map(([file, why]) => el("p.notice", sentence(`${file}: ${why}`))));
    if (!total) return;
    screen.append(el("p.quiet.small.keys", KEYS), grid, pages, el("div.bar", counts, el("div", controls)), large.dialog);
    document.addEventListener("keydown", onKey, { signal });
    inTurn(() => goTo(first.first_unreviewed ?? 0));
  } catch (error) {
    explain(error);
  }
}
