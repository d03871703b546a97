// Records side by side. Values that agree recede, and those that differ are marked.
import { collection, imageColumns } from "./collection.js";
import { openDetails } from "./details.js";
import { marked } from "./differences.js";
import { element, isolated, link } from "./dom.js";
import { thumbnail } from "./thumbnails.js";
import { chance, counted, inFull, isVector, shortened, spelled } from "./wording.js";

const MOST_COLUMNS = 12;
const MOST_RECORDS = 8;
const LONGEST_ID = 40;
const BLANK = /^\s*(?:(?:n\/a|[-?]+)\s*)?$/i;

// The distinct texts with their counts, the commonest first.
export function tallied(texts) {
  const counts = new Map();
  for (const text of texts) counts.set(text, (counts.get(text) ?? 0) + 1);
  return new Map([...counts].sort((a, b) => b[1] - a[1]));
}

// A value is held against the commonest other one, unless it is itself the commonest.
function cellsOf(column, records, longest) {
  if (imageColumns().includes(column)) return records.map(({ id }) => element("td", {}, thumbnail(id, column)));
  const texts = records.map(({ values }) => inFull(values.get(column)));
  const counts = tallied(texts.filter((text) => !BLANK.test(text)));
  return texts.map((text, place) => {
    if (BLANK.test(text)) return element("td", {}, element("span", { className: "missing" }, text.trim() || "empty"));
    const value = records[place].values.get(column);
    const rival = [...counts.keys()].find((other) => other !== text);
    const differs = rival !== undefined && counts.get(rival) >= counts.get(text);
    const shown = shortened(spelled(value), longest);
    return element("td", { className: differs ? "differs" : "agrees" },
      differs && element("span", { className: "unseen" }, "differs: "),
      element("span", { dir: "auto", className: text.length > 40 ? "value long" : "value" },
        differs && !isVector(value) ? marked(shown, rival) : shown));
  });
}

function table(records, columns, { isPair, label, ticked }, longest) {
  const heading = (scope, ...content) => element("th", { scope }, content);
  const idOf = (record) => link(() => openDetails(record), isolated(shortened(record.id, LONGEST_ID)));
  const box = (record) => element("input", {
    type: "checkbox", ariaLabel: `Tick ${record.id}`, checked: ticked.has(record),
    onchange: () => ticked.delete(record) || ticked.add(record),
  });
  const cells = columns.map((column) => cellsOf(column, records, longest));
  const corner = collection.id_column ?? "id";
  const isUneven = !isPair && new Set(records.map(({ probability }) => chance(probability))).size > 1;
  const [head, body] = isPair
    ? [[corner, ...records.map(idOf)], columns.map((column, place) => [heading("row", column), cells[place]])]
    : [[corner, ...isUneven ? ["belongs"] : [], ...columns], records.map((record, place) => [
      heading("row", ticked && box(record), idOf(record)),
      isUneven && element("td", { className: "chance" }, chance(record.probability)),
      cells.map((own) => own[place]),
    ])];
  return element("table", { className: isPair ? "pair" : "members", ariaLabel: label },
    element("thead", {}, element("tr", {}, head.map((name) => heading("col", name)))),
    element("tbody", {}, body.map((row) => element("tr", {}, row))));
}

// A pair has a row for each column, and a cluster a row for each record. At first long values and
// large clusters are cut, and a wide table shows only the columns that differ and a few that agree.
export function comparison(records, options) {
  const textsOf = (column) => records.map(({ values }) => inFull(values.get(column)));
  const filled = [...records[0].values.keys()].filter((column) => textsOf(column).some(Boolean));
  const all = [...new Set([...imageColumns(), ...filled])];
  const agreeing = all.filter((column) => !imageColumns().includes(column) && new Set(textsOf(column)).size === 1);
  const folded = agreeing.slice(Math.max(MOST_COLUMNS - (all.length - agreeing.length), 0));
  const brief = all.filter((column) => !folded.includes(column));
  const first = records.slice(0, MOST_RECORDS);
  const longest = options.isPair ? 1000 : 160;
  const isCut = brief.some((column) => records.some(({ values }) => spelled(values.get(column)).length > longest));

  const frame = element("div", { className: "compared" }, table(first, brief, options, longest));
  if (!options.isPair) Object.assign(frame, { tabIndex: 0, role: "group", ariaLabel: options.label });
  const more = [
    records.length > first.length && counted(records.length - first.length, "more record"),
    folded.length && `${counted(folded.length, "column")} with no difference`,
    isCut && "long values in full",
  ].filter(Boolean);
  const offer = `Show ${new Intl.ListFormat("en").format(more)}`;
  const toggle = link(() => {
    const isWhole = toggle.ariaExpanded === "false";
    frame.replaceChildren(isWhole ? table(records, all, options, Infinity) : table(first, brief, options, longest));
    Object.assign(toggle, { ariaExpanded: String(isWhole), textContent: isWhole ? "Show less" : offer });
  }, offer);
  toggle.ariaExpanded = "false";
  return [frame, more.length && toggle];
}
