// The set-up's main questions: where the labels come from, what the unit is, and which groups to compare.

import { button, counted, el, refill } from "../dom.js";
import { chooser } from "../sending/dropped.js";
import { choiceField, shownWhen, textField } from "./settings.js";

const same = (names) => names.map((name) => [name, name]);

export function designCard(form) {
  const { setup } = form;
  const names = (key) => [form.setting("design", key)].flat().filter(Boolean);
  const counts = choiceField(
    form,
    "The counts are in",
    ({ tables }) => [["", "a file for each cell"], ...same(tables)],
    () => setup.table,
    (table) => form.change({ table: table || null }),
  );
  const worksheet = choiceField(
    form,
    "Worksheet",
    ({ worksheets }) => [["", "whichever holds counts"], ...same(worksheets)],
    () => form.setting("table", "sheet"),
    (name) => form.set("table", "sheet", name),
  );
  const unit = choiceField(
    form,
    "Unit",
    ({ factors, only_tables }) => [
      ["", "animal" in factors ? "animal" : "(choose)"],
      ...same(Object.keys(factors).filter((name) => name !== "animal")),
      ...(setup.table ? [] : [["file", "each file is from an animal of its own"]]),
      ...(only_tables ? [["column", "each column is one animal's mean"]] : []),
    ],
    () => (String(names("animal")) === "animal" ? "" : names("animal").join(" + ")),
    (name) => form.set("design", "animal", name ? [name] : []),
    "The column that says which animal, culture or patient a cell is from. The tests count these, not cells.",
  );
  const reference = choiceField(
    form,
    "Compared with",
    ({ factors }) => [["", "the one named like a control, else the first"], ...same(factors[names("group")[0]] ?? [])],
    () => names("reference").join(", "),
    (level) => form.set("design", "reference", level ? [level] : []),
  );
  const only = textField(form, "Only files named", () => setup.only, (text) => form.change({ only: text || null }), {
    hint: "Part of a name, such as _GFP or .swc. Leave it empty for all files.",
  });
  return el(
    "section.card",
    el("h3", "Design"),
    shownWhen(form, ({ only_tables, has_own_sheet, tables }) => only_tables && !has_own_sheet && (tables.length > 1 || !setup.table), counts),
    shownWhen(form, ({ worksheets }) => worksheets.length > 1, worksheet),
    patternField(form),
    labelsField(form),
    unit,
    groupsField(form, names),
    shownWhen(form, () => names("group").length === 1, reference),
    shownWhen(form, ({ has_own_sheet }) => !has_own_sheet && !setup.table, only),
    unlistedField(form),
  );
}

function patternField(form) {
  const write = (text) => form.change({ names: text || null });
  const pattern = textField(form, "Pattern", () => form.setup.names, write, {
    hint: "Makes columns from the parts of the files' names, or of a table's headings.",
    placeholder: "such as {treatment}_prep-{culture}_cell-{cell}",
  });
  const proposed = el("p.small");
  const use = (text) => write((pattern.querySelector("input").value = text));
  form.onShow(({ proposed_names: text }) => {
    const isOffered = text && text !== form.setup.names;
    refill(proposed, [isOffered, text], () => isOffered && ["This one fits: ", button(text, () => use(text), ".plain.inline")]);
  });
  pattern.append(proposed);
  return pattern;
}

function labelsField(form) {
  const labels = choiceField(
    form,
    "Animal sheet",
    ({ tables }) => [["", "none"], ...same(tables.filter((name) => name !== form.setup.table))],
    () => form.setup.labels,
    (name) => form.change({ labels: name || null }),
    "A spreadsheet with a row for each animal, and its group. ",
  );
  const send = (files) => form.addFiles(files, { areLabels: true });
  labels.lastChild.append(...chooser("Send one", send, { multiple: false, style: ".plain.inline" }));
  return labels;
}

function groupsField(form, names) {
  const boxes = el("div");
  function toggle(name, isOn) {
    form.set("design", "group", [...names("group").filter((other) => other !== name), ...(isOn ? [name] : [])]);
    form.set("design", "reference", []);
  }
  form.onShow(({ factors }) => {
    const unit = names("animal").length ? names("animal") : ["animal"];
    const offered = [...new Set([...Object.keys(factors).filter((name) => !unit.includes(name)), ...names("group")])];
    const levels = (name) => (factors[name] ?? []).join(", ").replace(/^(.{30}).+/, "$1…");
    const none = el("p.quiet.small", "No column holds groups yet. Give a pattern or an animal sheet, or add a column to the table.");
    const box = (name) =>
      el("label.check", el("input", { type: "checkbox", name, onchange: (event) => toggle(name, event.target.checked) }), el("span", name, " ", el("span.quiet", levels(name) && `(${levels(name)})`)));
    refill(boxes, offered.map((name) => [name, levels(name)]), () => (offered.length ? offered.map(box) : none));
    for (const input of boxes.querySelectorAll("input")) input.checked = names("group").includes(input.name);
  });
  return el("fieldset", el("legend", "Groups to compare"), boxes);
}

function unlistedField(form) {
  const box = el("input", { type: "checkbox", checked: form.setup.add_unlisted, onchange: () => form.change({ add_unlisted: box.checked }) });
  const text = el("span");
  form.onShow(({ unlisted }) => (text.textContent = `Add rows for the ${counted(unlisted, "file")} that your sheet lacks`));
  return shownWhen(form, ({ unlisted }) => unlisted > 0, el("p.notice", el("label.check", box, text)));
}
