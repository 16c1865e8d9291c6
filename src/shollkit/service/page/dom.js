// Building the page. Users' words go in as text, never as markup.

export const byId = (id) => document.getElementById(id);

// el("p.quiet", { title: "…" }, "text", child). Children that are null, false or "" are left out.
export function el(what, ...rest) {
  const [tag, ...classes] = what.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  if (rest[0]?.constructor === Object) Object.assign(element, rest.shift());
  return fill(element, ...rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

// Builds an element's content again only when its facts have changed, which spares the user's selection and focus.
export function refill(element, facts, build) {
  const key = JSON.stringify(facts);
  if (element.shownFacts !== key) fill(element, build());
  element.shownFacts = key;
}

export function complain(text) {
  byId("problem").firstChild.textContent = text ? sentence(text) : "";
  byId("problem").hidden = !text;
}

// Do what the user asked for, once, and say so if it fails. The message stays until they do something else.
export async function act(control, action) {
  if (control.ariaBusy) return;
  control.ariaBusy = "true";
  complain("");
  try {
    await action();
  } catch (error) {
    if (error.status !== 401) complain(error.message);
  } finally {
    control.ariaBusy = null;
  }
}

export function button(label, action, style = "") {
  const made = el(`button${style}`, { type: "button" }, label);
  // The second click of a double click may land on whatever has taken the first button's place.
  made.onclick = (event) => event.detail < 2 && act(made, action);
  return made;
}

// For what may be pressed again and again, such as Next or Zoom in.
export const repeating = (label, onclick, more = {}) => el("button", { type: "button", onclick, ...more }, label);

export const link = (label, href, style = "", more = {}) => el(`a.button${style}`, { href, ...more }, label);

let controlsLabelled = 0;

export function field(label, control, hint) {
  control.id = `control-${++controlsLabelled}`;
  return el("div.field", el("label", { htmlFor: control.id }, label), control, hint && el("p.quiet.small", hint));
}

// Each option is [value, label].
export function offer(select, options, chosen) {
  refill(select, options, () => options.map(([value, label]) => new Option(label, value)));
  select.value = chosen;
}

export function pager(offset, size, total, go) {
  if (total <= size) return null;
  return el(
    "div.row.pager",
    repeating("Previous", () => go(offset - size), { disabled: offset === 0 }),
    el("span.quiet.small", `${number(offset + 1)}–${number(Math.min(offset + size, total))} of ${number(total)}`),
    repeating("Next", () => go(offset + size), { disabled: offset + size >= total }),
  );
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const number = (value) => value.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const dayText = (when) => new Date(when).toLocaleDateString([], { dateStyle: "medium" });
export const timeText = (when) => new Date(when).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

// A file's name at the start keeps its case.
export function sentence(text) {
  return (/^[a-z']+ /.test(text) ? text[0].toUpperCase() + text.slice(1) : text) + (/[.?!]$/.test(text) ? "" : ".");
}

export function sizeText(bytes) {
  const [unit, scale] = [["TB", 1e12], ["GB", 1e9], ["MB", 1e6]].find(([, least]) => bytes >= least) ?? ["kB", 1e3];
  return `${Number((bytes / scale).toPrecision(3))} ${unit}`;
}
