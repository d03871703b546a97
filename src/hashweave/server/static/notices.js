// What the page tells the user beside the results.
import { byId, element } from "./dom.js";
import { number } from "./wording.js";

export function announce(status) {
  byId("status").textContent = status;
}

export function complain(message = "") {
  byId("problem").textContent = message;
  byId("problem").hidden = !message;
}

// Null ends it.
export function report(work) {
  byId("working").hidden = !work;
  if (!work) return;
  const { stage, done, total } = work;
  byId("stage").textContent = total ? `${stage}: ${number(done)} of ${number(total)}` : `${stage}…`;
  if (total) byId("progress").value = done / total;
  else byId("progress").removeAttribute("value");
}

export const notes = (texts = []) =>
  texts.map((text) => element("p", { className: "notice", role: "note" }, text));
