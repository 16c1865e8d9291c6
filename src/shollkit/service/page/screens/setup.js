// Setting a study up: the drafted design as a table to correct. Each change is saved and checked as it is typed.

import { call, watch } from "../api.js";
import { button, complain, el, field, fill, offer, refill, sentence, sleep } from "../dom.js";
import { chooser, nameOf, studiesIn, takeDrops } from "../sending/dropped.js";
import { arrivals, enqueue } from "../sending/uploads.js";
import { designCard } from "./design.js";
import { imagesCard } from "./images.js";
import { settingsCard } from "./settings.js";
import { sheetCard } from "./sheet.js";
import { backTo, isBusy, showStatus } from "./status.js";

const PAUSE_MS = 250;

export function showSetup(screen, signal, id) {
  const [status, body] = [el("section.card.job", { hidden: true }), el("div")];
  screen.append(backTo(`#/jobs/${id}`, "The study"), status, body);
  let form = null;
  let labelsOnTheirWay = null;

  const refresh = watch(signal, async () => {
    const job = await call("GET", `jobs/${id}`, { signal });
    document.title = `${job.name} – shollkit`;
    const isReady = !isBusy(job) && job.has_files;
    status.hidden = isReady && job.state !== "failed";
    showStatus(status, job, { title: () => el("h2", job.name), actions: () => [], refresh });
    if (!isReady) {
      form = null;
      fill(body);
    } else if (!form) {
      fill(body, el("p.quiet", "Looking at the files…"));
      const [proposal, described] = await Promise.all([call("GET", `jobs/${id}/setup`, { signal }), call("GET", "settings", { signal })]);
      form = new Form(job, proposal, addFiles);
      fill(body, form.build(described));
      if (proposal.tables.includes(labelsOnTheirWay)) form.change({ labels: labelsOnTheirWay });
      labelsOnTheirWay = null;
    }
    return isBusy(job);
  });

  async function addFiles(files, { into = "", areLabels = false } = {}) {
    await form.settled();
    if (areLabels) labelsOnTheirWay = files[0].path;
    const parts = files.some(({ path }) => /^[^/]*\.zip$/i.test(path)) ? studiesIn(files) : [{ files, name: nameOf("", files) }];
    for (const part of parts) enqueue({ ...part, job: id, into });
  }

  takeDrops(signal, (files) => form && addFiles(files, { into: form.into.value }));
  arrivals.addEventListener("job", ({ detail }) => detail.job.id === id && ((form = null), refresh()), { signal });
  addEventListener("beforeunload", (event) => form?.isUnsaved && event.preventDefault(), { signal });
}

// The cards read `setup` and `proposal`, change the first, and are shown again when the second arrives.
class Form {
  isUnsaved = false;
  #checking = null;
  #updates = [];

  constructor(job, proposal, addFiles) {
    Object.assign(this, { job, proposal, addFiles, setup: proposal.setup, offset: 0, into: el("select") });
  }

  onShow(update) {
    this.#updates.push(update);
  }

  // What the lab has chosen, else what is in force.
  setting(section, key) {
    return this.setup.settings[section]?.[key] ?? this.proposal.settings[section]?.[key] ?? "";
  }

  set(section, key, value) {
    (this.setup.settings[section] ??= {})[key] = value;
    this.change();
  }

  change(changes = {}) {
    Object.assign(this.setup, changes);
    this.isUnsaved = true;
    this.#checking ??= this.#check().finally(() => (this.#checking = null));
    this.bar.ariaBusy = "true";
  }

  // One request at a time, each with all that has been typed so far.
  async #check() {
    try {
      while (this.isUnsaved) {
        await sleep(PAUSE_MS);
        this.isUnsaved = false;
        const proposal = await call("PUT", `jobs/${this.job.id}/setup?offset=${this.offset}`, { json: this.setup });
        // Half-typed text gives no table. The last one stays in view, under the reason.
        const { problem, questions, can_run, can_try, worksheets } = proposal;
        const isBare = problem && !proposal.columns.length;
        this.proposal = isBare ? { ...this.proposal, problem, questions, can_run, can_try, worksheets } : proposal;
      }
      this.#show();
    } catch (error) {
      this.isUnsaved = true;
      if (error.status !== 401) complain(`the set-up was not saved: ${error.message}`);
    }
    this.bar.ariaBusy = null;
  }

  async settled() {
    if (this.isUnsaved) this.change();
    await this.#checking;
    if (this.isUnsaved) throw new Error("the set-up could not be saved; try again");
  }

  #show() {
    for (const update of this.#updates) update(this.proposal);
  }

  build(described) {
    const top = el("div.beside", designCard(this), el("div", imagesCard(this), this.#filesCard()));
    const parts = [el("h2", `Set up ${this.job.name}`), top, sheetCard(this), settingsCard(this, described), this.#buildBar()];
    this.#show();
    return parts;
  }

  #filesCard() {
    const add = (files) => this.addFiles(files, { into: this.into.value });
    this.onShow(({ folders }) => offer(this.into, [["", "the study's own folder"], ...folders.map((name) => [name, name])], this.into.value));
    return el(
      "section.card.takes-drops",
      el("h3", "Add or replace files"),
      field("Put them in", this.into, "A file replaces the one of the same name there."),
      el("p.row", chooser("Add files", add), chooser("Add a folder", add, { folder: true })),
    );
  }

  #buildBar() {
    const start = (action, then) => async () => {
      await this.settled();
      if (!this.proposal[action === "run" ? "can_run" : "can_try"]) return;
      await call("POST", `jobs/${this.job.id}/${action}`);
      location.hash = `#/jobs/${this.job.id}${then}`;
    };
    const flatten = button("Flatten them all", () => this.set("rings", "project", "true"), ".plain.inline");
    const verdict = el("div.small", { role: "status" });
    const trial = button("Try three images first", start("trial", "/review"));
    const run = button(this.job.runs ? "Run again" : "Run the study", start("run", ""), ".primary");
    this.onShow(({ problem, questions, summary, can_run, can_try, images }) => {
      refill(verdict, [problem, questions, summary, can_run], () => [
        problem && el("p.bad", sentence(problem)),
        questions.map(({ option, text, blocking }) => el(blocking ? "p.bad" : "p.warning", sentence(text), " ", option === "project" && flatten)),
        can_run && el("p.good", `Ready: ${summary}.`),
      ]);
      [run.disabled, trial.disabled, trial.hidden] = [!can_run, !can_try, !images.length];
    });
    return (this.bar = el("div.bar", verdict, el("div.row", trial, run)));
  }
}
