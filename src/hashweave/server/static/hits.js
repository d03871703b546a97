// Draws hits as rows, or as cards where the collection has pictures.
import { collection, imageColumns } from "./collection.js";
import { openDetails } from "./details.js";
import { element, isolated, link } from "./dom.js";
import { headingOf, recordFrom, titleOf } from "./records.js";
import { shareList, sharesOf } from "./shares.js";
import { thumbnail } from "./thumbnails.js";
import { counted, isVector, shortened, spelled } from "./wording.js";

const OWN_FIELDS = ["rank", "id", "distance", "score"];
const ROWS = { className: "rows", columns: 10, letters: 220, shares: 3 };
const CARDS = { className: "cards", columns: 3, letters: 48, shares: 2 };

let light = {};

// Vectors weigh much and tell a reader little, so once hits have had any, later ones leave them out.
export const columnsWanted = () => (light.revision === collection.revision ? light.columns : null);

export function hitList(hits, moreLike) {
  const layout = imageColumns().length ? CARDS : ROWS;
  const taken = [...OWN_FIELDS, ...collection.sources.map(({ name }) => `share.${name}`)];
  const records = hits.map((hit) => recordFrom(hit.id, hit, taken));
  const all = [...records[0]?.values.keys() ?? []];
  const columns = all.filter((name) => !records.some(({ values }) => isVector(values.get(name))));
  if (columns.length < all.length) light = { revision: collection.revision, columns };
  return element("ol", { id: "hits", className: layout.className },
    hits.map((hit, place) => item(hit, records[place], layout, moreLike)));
}

function item(hit, record, layout, moreLike) {
  const shares = sharesOf(hit);
  const title = headingOf(record, layout.letters);
  const [shown, left] = chosenColumns(record, shares, layout.columns);
  const more = () => moreLike(hit.id);
  const pair = (name, value) => element("div", {},
    element("dt", {}, name), " ", element("dd", {}, isolated(shortened(spelled(value), layout.letters))));
  const named = (button) => Object.assign(button, { ariaLabel: `${button.textContent}: ${title}` });
  const made = element("li", { className: "hit card" },
    layout === CARDS && Object.assign(thumbnail(hit.id, imageColumns()[0]), { onclick: more }),
    element("div", { className: "record" },
      element("h3", { dir: "auto" }, title),
      element("dl", {},
        shown.map((column) => pair(column, record.values.get(column))),
        titleOf(record).text && pair(collection.id_column ?? "id", hit.id)),
    ),
    element("div", { className: "verdict" },
      element("p", { className: "score" }, element("span", { className: "quiet" }, "Score "), hit.score.toFixed(2)),
      shareList(shares, layout.shares),
    ),
    element("div", { className: "actions" },
      named(link(more, "More like this")),
      named(link(() => openDetails(record, { hit, shares }),
        left && layout === ROWS ? `In full (${counted(left, "more column")})` : "In full")),
    ),
  );
  made.dataset.id = hit.id;
  return made;
}

// Where not all fit, those that count most in the match. They keep the table's order.
function chosenColumns(record, shares, most) {
  const elsewhere = [...titleOf(record).columns, ...imageColumns()];
  const filled = [...record.values]
    .filter(([name, value]) => !elsewhere.includes(name) && !isVector(value) && spelled(value))
    .map(([name]) => name);
  const telling = shares.flatMap(({ columns }) => columns).filter((name) => filled.includes(name));
  const chosen = [...new Set([...telling, ...filled])].slice(0, most);
  return [filled.filter((name) => chosen.includes(name)), filled.length - chosen.length];
}
