// Browsing to a folder under the lab's roots on the server.

import { call, session } from "../api.js";
import { button, counted, el, field, fill, sentence } from "../dom.js";

export async function browseServer(screen, onSubmitted) {
  const { roots } = session.account;
  const path = el("input", { spellcheck: false });
  const [list, summary, problem] = [el("ul.folders"), el("p.quiet.small"), el("p.bad", { role: "alert" })];
  // The page's own message would lie behind the dialog.
  const explained = (action) => () => action().then(() => fill(problem), (error) => fill(problem, sentence(error.message)));
  const entry = (label, target) => el("li", button(label, explained(() => enter(target)), ".plain"));

  async function enter(target) {
    if (!target) {
      path.value = "";
      fill(summary);
      return fill(list, roots.map((root) => entry(root, root)));
    }
    const folder = await call("GET", `folders?${new URLSearchParams({ path: target })}`);
    const inside = Object.entries(folder.folders);
    path.value = folder.path;
    fill(summary, `It holds ${counted(inside.length, "folder")} and ${counted(folder.files, "file")}.`);
    fill(list, (folder.parent || roots.length > 1) && entry("↑ Up", folder.parent), inside.map(([name, full]) => entry(name, full)));
  }

  async function submit() {
    const job = await call("POST", "jobs/from-folder", { json: { folder: path.value.trim(), start: "prepared" } });
    dialog.close();
    onSubmitted(job);
  }

  path.onkeydown = (event) => event.key === "Enter" && explained(() => enter(path.value.trim()))();
  const dialog = el(
    "dialog.card",
    { onclose: () => dialog.remove(), ariaLabel: "A folder on the server" },
    el("h2", "A folder on the server"),
    field("Folder", path),
    list,
    summary,
    problem,
    el("div.row", button("Use this folder", explained(submit), ".primary"), button("Close", () => dialog.close())),
  );
  await explained(() => enter(roots.length === 1 ? roots[0] : null))();
  screen.append(dialog);
  dialog.showModal();
}
