// Read-only links to a report, for a collaborator with no token.

import { call } from "../api.js";
import { button, dayText, el, field, fill, offer } from "../dom.js";

const LIFETIMES = [["7", "a week"], ["30", "30 days"], ["90", "90 days"], ["365", "a year"]];

export function linksCard(job, run, refresh) {
  const path = `jobs/${job.id}/links`;
  const [days, list] = [el("select", { ariaLabel: "How long the link works" }), el("ul.entries")];
  const addresses = new Map(); // the server keeps only their hashes
  offer(days, LIFETIMES, "30");

  function row(link) {
    const address = addresses.get(link.id);
    const shown = address && el("input", { value: address, readOnly: true, onfocus: (event) => event.target.select() });
    return el(
      "li",
      el("div.heading", el("span", `To run ${link.run}, made ${dayText(link.created)}, works until ${dayText(link.expires)}`), button("Revoke", () => call("DELETE", `${path}/${link.id}`).finally(show))),
      shown && field("The link", shown, "Copy it now: it is shown only this once."),
    );
  }

  const show = async () => fill(list, (await call("GET", path)).map(row));

  async function make() {
    const link = await call("POST", `${path}?run=${run.number}`, { json: { days: Number(days.value) } });
    addresses.set(link.id, new URL(`.${link.path}`, location.href).href);
    await show();
    [...list.querySelectorAll("input")].pop().focus();
    refresh();
  }

  show().catch(() => {}); // the screen's own requests say what is wrong
  return el(
    "section.card",
    el("h2", "Share the report"),
    el("p.quiet", "Anyone with the link can read this run's report, and nothing else."),
    el("div.row", button("Make a link", make), el("span", "that works for"), days),
    list,
  );
}
