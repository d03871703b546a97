// The browser's history. An entry's address says what was asked. Beside it are `kept`, which
// outlasts a reload (the scroll position, text not yet sent), and `view`, what was drawn for it.
const MOST_VIEWS = 30;
const MOST_KEPT = 100;

const stored = JSON.parse(sessionStorage.getItem("entries")) ?? [];
const entries = new Map(stored.map(([key, kept]) => [key, { kept }]));
let show;

export let current = null;

export const address = (asked) => `#${new URLSearchParams(asked)}`;

export const freshKey = () => `${Date.now().toString(36)}${Math.random().toString(36).slice(2, 8)}`;

function leave() {
  if (!current?.isShown) return;
  current.kept.scroll = scrollY;
  current.focus = document.activeElement;
  current.isShown = false;
}

function arrive(given = {}) {
  if (!history.state?.key) history.replaceState({ key: freshKey() }, "");
  const { key } = history.state;
  current = entries.get(key) ?? { kept: {}, ...given };
  current.asked = new URLSearchParams(location.hash.slice(1));
  entries.delete(key);
  entries.set(key, current);
  for (const old of [...entries.values()].slice(0, -MOST_VIEWS)) old.view = old.focus = null;
  show(current);
}

// To ask the same again makes no further entry.
export function go(asked, given) {
  leave();
  const isSame = String(new URLSearchParams(asked)) === String(current?.asked);
  history[isSame ? "replaceState" : "pushState"](null, "", address(asked));
  arrive(given);
}

// Draws the present entry anew, at the same place.
export function again() {
  leave();
  if (current) current.view = null;
  arrive();
}

export function follow(showEntry) {
  show = showEntry;
  history.scrollRestoration = "manual";
  addEventListener("popstate", () => {
    leave();
    arrive();
  });
  addEventListener("pagehide", () => {
    if (current?.isShown) current.kept.scroll = scrollY;
    const kept = [...entries].slice(-MOST_KEPT).map(([key, entry]) => [key, entry.kept]);
    sessionStorage.setItem("entries", JSON.stringify(kept));
  });
  document.addEventListener("click", (event) => {
    const anchor = event.target.closest('a[href^="#"]');
    if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(anchor.hash.slice(1));
  });
}
