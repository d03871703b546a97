// The frame around the screens: the token, the header, and showing each entry of the history.
//
// A screen has `enter(entry)`, which sets its controls, and `load(entry, signal)`, which gives a
// view: its `content`, a `status` to announce, and perhaps a `problem`. A view that names the
// collection's `revision` is kept for Back.
import { hasToken, refusals, useToken } from "./api.js";
import * as audit from "./audit.js";
import * as clusters from "./clusters.js";
import { changes, collection, refresh } from "./collection.js";
import { byId, fill, on } from "./dom.js";
import { address, again, current, follow } from "./entries.js";
import { announce, complain, report } from "./notices.js";
import * as questions from "./questions.js";
import * as search from "./search.js";
import { counted } from "./wording.js";

const SCREENS = new Map(Object.entries({ search, clusters, questions, audit }));
const POLL_MILLISECONDS = 5000;

let loading = new AbortController();

async function show(entry) {
  loading.abort();
  const { signal } = (loading = new AbortController());
  const name = SCREENS.has(entry.asked.get("screen")) ? entry.asked.get("screen") : "search";
  const isOtherScreen = byId("main").className !== name;
  if (isOtherScreen) switchTo(name);
  byId(`to-${name}`).href = address(entry.asked);
  complain();
  report(null);
  SCREENS.get(name).enter(entry);

  byId("view").ariaBusy = "true";
  // What was kept may show a record that has since been deleted.
  if (entry.view) await refresh().catch(() => {});
  if (signal.aborted) return;
  if (entry.view?.revision !== collection.revision) entry.view = null;
  const view = entry.view ?? await SCREENS.get(name).load(entry, signal).catch((error) => ({ problem: error.message }));
  if (signal.aborted) return;
  entry.view = view.revision ? view : null;
  fill(byId("view"), view.content).ariaBusy = "false";
  report(null);
  if (view.problem) complain(view.problem);
  announce(view.status ?? "");
  document.title = [view.title, collection.name, "hashweave"].filter(Boolean).join(" · ");
  showStaleness();

  entry.focus?.focus({ preventScroll: true });
  const focused = document.activeElement;
  if (focused === document.body || !focused.getClientRects().length) {
    byId(name === "search" && !entry.asked.size ? "text" : "output").focus({ preventScroll: true });
  }
  scrollTo(0, entry.kept.scroll ?? 0);
  entry.isShown = true;
}

function switchTo(name) {
  byId("main").className = name;
  byId("answers").hidden = name !== "questions";
  for (const screen of SCREENS.keys()) {
    byId(screen).hidden = screen !== name;
    byId(`to-${screen}`).ariaCurrent = screen === name ? "page" : null;
  }
  fill(byId("view"));
  byId("stale").hidden = true;
}

function showStaleness() {
  byId("stale").hidden = !current?.view || current.view.revision === collection.revision;
}

// It also starts the page, once the server answers and accepts the token.
async function poll() {
  try {
    await refresh();
  } catch (error) {
    byId("offline").hidden = error.status === 401;
    if (byId("offline").textContent !== error.message) byId("offline").textContent = error.message;
    return;
  }
  byId("offline").hidden = byId("login").hidden = true;
  if (!byId("main").hidden) return;
  byId("main").hidden = false;
  again();
}

function pollIfWatched() {
  if (!document.hidden && byId("login").hidden) poll();
}

changes.addEventListener("change", () => {
  byId("name").textContent = collection.name;
  byId("summary").textContent = counted(collection.records, "record");
  showStaleness();
});
refusals.addEventListener("token", () => {
  byId("main").hidden = true;
  byId("refused").hidden = !hasToken();
  byId("login").hidden = false;
  byId("token").focus();
});
on(byId("login"), "submit", () => {
  useToken(byId("token").value);
  byId("refused").hidden = true;
  poll();
});
byId("refresh").onclick = again;
addEventListener("focus", pollIfWatched);
document.addEventListener("visibilitychange", pollIfWatched);
setInterval(pollIfWatched, POLL_MILLISECONDS);
follow((entry) => byId("main").hidden || show(entry));
poll();
