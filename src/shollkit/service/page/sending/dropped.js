// What was dropped or chosen, as a list of { path, file }, and which studies that makes.

import { act, button, el } from "../dom.js";

// Fiji zips a single image as cell.tif.zip.
export const isArchive = (path) => /^[^/]*\.(zip|tar)$/i.test(path) && !/\.tiff?\.zip$/i.test(path);

// Each zip is a study, and so is each folder with a study.toml that lies in no other. All the rest is one more.
export function studiesIn(files) {
  const tops = files.filter(({ path }) => /(^|\/)study\.toml$/.test(path)).map(({ path }) => path.slice(0, -"study.toml".length));
  const outermost = tops.filter((top) => !tops.some((other) => other !== top && top.startsWith(other)));
  const studies = new Map();
  for (const entry of files) {
    // One study keeps what lies beside it, since its sheet may name those files.
    const key = isArchive(entry.path) ? entry.path : outermost.length > 1 && outermost.find((top) => entry.path.startsWith(top));
    if (!studies.has(key || "")) studies.set(key || "", []);
    studies.get(key || "").push(entry);
  }
  return [...studies].map(([key, own]) => ({ files: own, name: nameOf(key, own) }));
}

export function nameOf(key, files) {
  const tops = [...new Set(files.map(({ path }) => path.split("/")[0]))];
  if (key.endsWith("/")) return key.split("/").at(-2);
  if (tops.length > 1) return tops.length > 3 ? `${tops[0]} and ${tops.length - 1} more` : tops.join(", ");
  return files[0].path.includes("/") ? tops[0] : tops[0].replace(/\.[^.]*$/, "");
}

export function chooser(label, take, { folder = false, multiple = true, style = "" } = {}) {
  const input = el("input", { type: "file", hidden: true, multiple, webkitdirectory: folder });
  input.onchange = () => {
    const files = [...input.files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));
    input.value = "";
    act(input, () => take(atLeastOne(files)));
  };
  return [button(label, () => input.click(), style), input];
}

// The whole window takes a drop, until the screen is left.
export function takeDrops(signal, take) {
  const mark = (isOver) => document.body.classList.toggle("dragging", isOver);
  document.addEventListener("dragover", () => mark(true), { signal });
  document.addEventListener("dragleave", () => mark(false), { signal });
  const drop = ({ dataTransfer }) => {
    mark(false);
    const entries = [...dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
    if (!entries.length) return;
    act(el("span"), async () => {
      const lists = await Promise.all(entries.map((entry) => filesUnder(entry, "")));
      // Listing a large folder takes a while, in which the user may have signed out.
      if (!signal.aborted) await take(atLeastOne(lists.flat()));
    });
  };
  document.addEventListener("drop", drop, { signal });
}

function atLeastOne(files) {
  if (!files.length) throw new Error("that folder holds no files");
  return files;
}

async function filesUnder(entry, prefix) {
  const path = prefix + entry.name;
  if (entry.isFile) return [{ path, file: await new Promise((resolve, reject) => entry.file(resolve, reject)) }];
  const reader = entry.createReader();
  const lists = [];
  // A reader gives a folder's entries in batches, and ends with an empty one.
  for (;;) {
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return lists.flat();
    lists.push(...(await Promise.all(batch.map((child) => filesUnder(child, `${path}/`)))));
  }
}
