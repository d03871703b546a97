// One record in full, in a dialog.
import { get, refusals } from "./api.js";
import { collection, imageColumns } from "./collection.js";
import { byId, element, fill } from "./dom.js";
import { address } from "./entries.js";
import { headingOf, recordFrom } from "./records.js";
import { shareList } from "./shares.js";
import { thumbnail } from "./thumbnails.js";
import { inFull, isVector, spelled } from "./wording.js";

const LONGEST_HEADING = 120;

const dialog = byId("record");

function valueList({ id, values }) {
  return [[collection.id_column ?? "id", id], ...values].map(([name, value]) => [
    element("dt", {}, name),
    element("dd", { dir: "auto" }, isVector(value)
      ? element("details", {}, element("summary", {}, spelled(value)), inFull(value))
      : inFull(value) || element("span", { className: "missing" }, "empty")),
  ]);
}

export function openDetails(record, { hit, shares } = {}) {
  const list = element("dl", {}, valueList(record));
  fill(dialog, element("div", {},
    element("div", { className: "bar" },
      element("h2", { id: "record-title", dir: "auto" }, headingOf(record, LONGEST_HEADING)),
      element("button", { onclick: () => dialog.close() }, "Close")),
    element("div", { className: "pictures" }, imageColumns().map((column) => thumbnail(record.id, column))),
    list,
    hit && [
      element("h3", {}, `Score ${hit.score.toFixed(2)} `,
        element("small", {}, `The codes differ in ${hit.distance} of ${collection.bits} bits.`)),
      shareList(shares),
    ],
    element("p", { className: "actions" },
      element("a", { href: address({ like: record.id }) }, "Similar records"),
      element("a", { href: address({ screen: "clusters", id: record.id }) }, "Its cluster")),
  ));
  dialog.showModal();
  // A hit comes without its vectors.
  get("record", { id: record.id }).then((whole) => {
    const stored = recordFrom(record.id, whole);
    if (stored.values.size > record.values.size) fill(list, valueList(stored));
  }, () => {});
}

dialog.onclick = ({ target }) => {
  if (target === dialog || target.closest("a")) dialog.close();
};
addEventListener("popstate", () => dialog.close());
refusals.addEventListener("token", () => dialog.close());
