// The sample sheet as a table to correct. For a table of counts, its cells, to look at.

import { button, complain, counted, el, fill, pager, refill, sentence } from "../dom.js";

const ROWS_SHOWN = 100;

export function sheetCard(form) {
  const { setup } = form;
  const [title, table, pages, remarks] = [el("h3"), el("table"), el("div"), el("div")];
  const name = el("input", { placeholder: "such as genotype", ariaLabel: "Name of a new column" });
  const inputAt = (row, column) => table.tBodies[0].rows[row]?.cells[column]?.querySelector("input");

  function edit(input, text) {
    const { key, column } = input.dataset;
    input.value = text;
    setup.edits[key] = { ...setup.edits[key], [column]: text };
    form.change();
  }

  function entry(key, column, row, place) {
    const input = el("input", { ariaLabel: `${column} of ${key}`, spellcheck: false, autocapitalize: "off" });
    Object.assign(input.dataset, { key, column });
    input.oninput = () => edit(input, input.value);
    input.onkeydown = (event) => {
      if (event.key === "d" && (event.ctrlKey || event.metaKey) && row) {
        event.preventDefault();
        edit(input, inputAt(row - 1, place).value);
        inputAt(row + 1, place)?.select();
      }
      const by = { Enter: 1, ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (by && inputAt(row + by, place)) (event.preventDefault(), inputAt(row + by, place).select());
    };
    // A block that was copied from a spreadsheet fills as many entries, on this page of the table.
    input.onpaste = (event) => {
      const lines = event.clipboardData.getData("text").replace(/\r?\n$/, "").split(/\r?\n/).map((line) => line.split("\t"));
      if (lines.flat().length < 2) return;
      event.preventDefault();
      if (!inputAt(row + lines.length - 1, place + lines[0].length - 1)) return complain("what was pasted does not fit on this page of the table; paste a smaller block");
      lines.forEach((texts, down) => texts.forEach((text, across) => edit(inputAt(row + down, place + across), text)));
    };
    return input;
  }

  function build({ columns, keys, rows }) {
    const cell = (row) => (column, place) => 
      setup.table || column === "file" ? el("td.name", el("div", rows[row][place])) : el("td", entry(keys[row], column, row, place));
    return [el("thead", el("tr", columns.map((column) => el("th", column)))), el("tbody", rows.map((_, row) => el("tr", columns.map(cell(row)))))];
  }

  function addColumn() {
    const column = name.value.trim();
    if (!column) throw new Error("type the new column's name first");
    name.value = "";
    form.change({ columns: [...setup.columns, column] });
  }

  name.onkeydown = (event) => event.key === "Enter" && name.value.trim() && addColumn();
  const tools = el(
    "div",
    el("p.quiet.small", "Type in the table to correct it. Ctrl+D copies the entry above, and a column can be pasted from a spreadsheet. Write yes under exclude to leave a file out."),
    el("div.row", name, button("Add a column", addColumn), button("Take back my corrections", () => confirm("Take back all that you typed in the table?") && form.change({ edits: {}, columns: [] }))),
  );

  form.onShow((proposal) => {
    const { columns, keys, rows, offset, total, cautions, notes } = proposal;
    const needed = ["group", "animal"].flatMap((key) => form.setting("design", key) || (key === "animal" && form.setting("design", "group").length ? key : []));
    title.textContent = setup.table ? `Cells in ${setup.table}` : `Sample sheet: ${counted(total, "row")}`;
    tools.hidden = Boolean(setup.table);
    refill(table, [columns, setup.table ? rows : keys], () => build(proposal));
    rows.forEach((entries, row) =>
      entries.forEach((text, place) => {
        const input = inputAt(row, place);
        if (!input) return;
        if (document.activeElement !== input) input.value = text;
        input.title = text;
        input.classList.toggle("edited", setup.edits[keys[row]]?.[columns[place]] !== undefined);
        input.classList.toggle("needed", !text && needed.includes(columns[place]));
      }),
    );
    fill(pages, pager(offset, ROWS_SHOWN, total, (to) => ((form.offset = to), form.change())));
    refill(remarks, [cautions, notes], () => [
      cautions.map((text) => el("p.notice", sentence(text))),
      notes.length > 0 && el("ul.points.quiet", notes.map((text) => el("li", text))),
    ]);
  });
  return el("section.card", title, remarks, el("div.sheet", table), pages, tools);
}
