// What was dropped or chosen, as studies: each a list of { path, file }.

const isZip = (name) => name.toLowerCase().endsWith(".zip");
const alone = (file) => [{ path: file.name, file }];

export const chosenZips = (files) => [...files].map(alone);
export const chosenFolder = (files) => [[...files].map((file) => ({ path: file.webkitRelativePath, file }))];

// Zips and folders are a study each. With a loose study.toml among them, they are all one study's contents.
export async function droppedStudies(transfer) {
  const entries = [...transfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  if (!entries.length) return chosenZips(transfer.files);
  const areStudies = entries.every((entry) => entry.isDirectory || isZip(entry.name));
  const lists = await Promise.all(entries.map((entry) => filesUnder(entry, areStudies ? "" : "study/")));
  return areStudies ? lists : [lists.flat()];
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
