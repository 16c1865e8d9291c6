// One cell of the gallery, large. Its tile shows at once, and the image's own pixels follow.

import { call } from "../api.js";
import { el, fill, repeating, sentence } from "../dom.js";
import { drawing, zoomable } from "./drawing.js";

const MOST_BAR_PIXELS = 140;

// `controls` are the gallery's own for judging, which lie in here while it is open.
export function closeUp(path, signal, controls) {
  const [title, note, stage, bar] = [el("h2"), el("p.quiet.small"), el("div.stage"), el("span.scale-bar")];
  const unblind = el("input", { type: "checkbox", onchange: () => show(cell) });
  const place = el("div");
  let cell, controlsHome;
  let zoom = () => {};
  let fetching = new AbortController();

  const toggleTracing = () => stage.classList.toggle("bare");
  const dialog = el(
    "dialog.card.close-up",
    { ariaLabel: "Close-up", onclose: () => controlsHome.append(controls) },
    el("div.heading", title, repeating("Close", () => dialog.close())),
    stage,
    note,
    el(
      "div.row",
      repeating("+", () => zoom(1.5), { ariaLabel: "Zoom in" }),
      repeating("−", () => zoom(1 / 1.5), { ariaLabel: "Zoom out" }),
      repeating("Fit", () => zoom(0)),
      repeating("Tracing on or off", toggleTracing),
      el("label.check", unblind, "Show the file's name"),
    ),
    place,
  );

  function showScale(pixelsPerMicron) {
    const most = MOST_BAR_PIXELS / pixelsPerMicron;
    const decade = 10 ** Math.floor(Math.log10(most));
    const microns = [5, 2, 1].find((step) => step * decade <= most) * decade;
    bar.textContent = `${Number(microns.toPrecision(1))} µm`;
    bar.style.width = `${microns * pixelsPerMicron}px`;
  }

  function draw(view) {
    const svg = drawing(view);
    fill(stage, svg, bar);
    zoom = zoomable(svg, view, showScale);
  }

  async function show(next) {
    const isNew = next !== cell;
    cell = next;
    fetching.abort();
    const own = AbortSignal.any([signal, (fetching = new AbortController()).signal]);
    const doubts = cell.doubts.map(sentence).join(" ");
    fill(title, `Cell ${cell.place + 1} `, el("span.state", cell.verdict));
    dialog.dataset.verdict = cell.verdict;
    fill(note, doubts);
    if (isNew && cell.tile.box) draw(cell.tile);
    else if (isNew) fill(stage);
    // Someone who holds a key down should not have every image read.
    await new Promise((resolve) => setTimeout(resolve, 120));
    try {
      const view = await call("GET", `${path}/${cell.id}?blind=${!unblind.checked}`, { signal: own });
      draw(view);
      stage.dataset.cell = cell.id;
      fill(note, view.file && el("strong", `${view.file} `), doubts);
    } catch (error) {
      if (!own.aborted) fill(note, sentence(error.message));
    }
  }

  function open(next) {
    controlsHome = controls.parentNode;
    place.append(controls);
    dialog.showModal();
    cell = null;
    show(next);
  }

  return { dialog, open, show, keys: { "+": () => zoom(1.5), "=": () => zoom(1.5), "-": () => zoom(1 / 1.5), 0: () => zoom(0), h: toggleTracing } };
}
