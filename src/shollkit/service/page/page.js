// Signing in and out, and which screen the address shows.

import { call, session } from "./api.js";
import { act, byId, complain, el, fill, sleep } from "./dom.js";
import { showHome } from "./screens/home.js";
import { showJob } from "./screens/job.js";
import { showReview } from "./screens/review.js";
import { showSetup } from "./screens/setup.js";
import { forgetUploads, pauseUploads, uploadsOf } from "./sending/uploads.js";

const JOB_SCREENS = { "": showJob, "/setup": showSetup, "/review": showReview };
// Where a link that found no session was leading.
const NEXT = /^api\/jobs\/\w+\/(report|figure\.svg|results\.zip)(\?[\w=&]*)?$/;

let leaving = new AbortController();

function clearScreen() {
  leaving.abort();
  leaving = new AbortController();
  document.title = "shollkit";
  const screen = el("div");
  fill(byId("screen"), screen);
  return screen;
}

function route() {
  if (!session.account) return;
  const next = new URLSearchParams(location.hash.slice(1)).get("next");
  if (next && NEXT.test(next)) {
    history.replaceState(null, "", `#/jobs/${next.split("/")[2]}`);
    location.assign(next);
  }
  const [, id, part = ""] = location.hash.match(/^#\/jobs\/(\w+)(\/setup|\/review)?$/) ?? [];
  const screen = clearScreen();
  document.body.classList.toggle("wide", Boolean(part));
  scrollTo(0, 0);
  (id ? JOB_SCREENS[part] : showHome)(screen, leaving.signal, id);
}

function showAccount(account, welcome = "Sholl analysis on your facility's server. Only your lab sees its studies.") {
  session.account = account;
  byId("sign-in").hidden = Boolean(account);
  byId("sign-out").hidden = byId("uploads").hidden = !account;
  byId("who").textContent = account?.user ?? "";
  byId("welcome").textContent = welcome;
  complain("");
  if (account) {
    uploadsOf(account.user);
    return route();
  }
  pauseUploads();
  clearScreen();
  byId("token").focus();
}

async function begin() {
  for (;;) {
    try {
      showAccount(await call("GET", "account"));
      break;
    } catch (error) {
      if (error.status === 401) {
        showAccount(null);
        break;
      }
      byId("offline").hidden = false;
      await sleep(3000);
    }
  }
  byId("offline").hidden = true;
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  act(event.target, async () => {
    const notAToken = new Error("that token is not valid; copy all of it, or ask the administrator for a new one");
    const token = byId("token").value.trim();
    if (!/^[\w-]+$/.test(token)) throw notAToken;
    await call("POST", "session", { headers: { Authorization: `Bearer ${token}` } }).catch((error) =>
      Promise.reject(error.status === 401 ? notAToken : error),
    );
    event.target.reset();
    await begin();
  });
};

byId("sign-out").onclick = (event) =>
  act(event.target, async () => {
    forgetUploads();
    await call("DELETE", "session");
    history.replaceState(null, "", "#/");
    showAccount(null);
  });

session.onEnd = () => showAccount(null, "Your sign-in has ended. Sign in again to carry on where you were.");
byId("problem").lastChild.onclick = () => complain("");
window.onhashchange = () => {
  complain("");
  route();
};
// A link in the place of a button that has just gone must not take the second click of a double click.
document.addEventListener("click", (event) => event.detail > 1 && event.target.closest("a") && event.preventDefault());
// A drop that no screen takes would make the browser leave the page to show the file.
document.ondragover = document.ondrop = (event) => event.preventDefault();

begin();
