// A field for each setting of study.toml, and the fields that the set-up's other cards are made of.

import { el, field, offer } from "../dom.js";

const TABLE_SECTIONS = ["design", "table", "statistics"];

// Text is never rewritten under the cursor.
export function textField(form, label, read, write, { hint, placeholder = "" } = {}) {
  const input = el("input", { placeholder, spellcheck: false, autocapitalize: "off", oninput: () => write(input.value) });
  form.onShow(() => document.activeElement === input || (input.value = read() ?? ""));
  return field(label, input, hint);
}

// `options` gives [value, label] pairs. A value that is not among them is offered too, so that it can be seen.
export function choiceField(form, label, options, read, write, hint) {
  const select = el("select", { onchange: () => write(select.value) });
  form.onShow((proposal) => {
    const [offered, value] = [options(proposal), String(read() ?? "")];
    offer(select, offered.some(([known]) => known === value) ? offered : [...offered, [value, value]], value);
  });
  return field(label, select, hint);
}

export function shownWhen(form, condition, element) {
  form.onShow((proposal) => (element.hidden = !condition(proposal)));
  return element;
}

export function settingsCard(form, described) {
  const sections = Object.entries(described).map(([section, settings]) => {
    const fields = Object.entries(settings).map(([key, info]) => settingField(form, section, key, info));
    const applies = ({ only_tables }) => (only_tables ? TABLE_SECTIONS.includes(section) : section !== "table");
    return shownWhen(form, applies, el("details", el("summary", section[0].toUpperCase() + section.slice(1)), el("div.fields", fields)));
  });
  return el("section.card", el("h3", "Settings"), el("p.quiet.small", "An empty field has the default. Put commas between several names."), sections);
}

function settingField(form, section, key, { description, default: usual, choices, takes_names }) {
  const label = key.replaceAll("_", " ");
  const read = () => [form.setting(section, key)].flat().join(", ");
  const write = (text) => form.set(section, key, takes_names ? text.split(",").map((name) => name.trim()).filter(Boolean) : text);
  if (!choices.length) return textField(form, label, read, write, { hint: description, placeholder: usual });
  const options = () => choices.map((choice) => [choice === usual ? "" : choice, choice]);
  return choiceField(form, label, options, () => (read() === usual ? "" : read()), write, description);
}
