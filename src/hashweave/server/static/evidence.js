// Why a cluster's records are together: the terms of each one's log odds with the first.
import { get } from "./api.js";
import { element, isolated } from "./dom.js";

const signed = (evidence) => (evidence ? `${evidence > 0 ? "+" : "−"}${Math.abs(evidence).toFixed(1)}` : "0");

export async function evidenceOf([first, ...others]) {
  const explained = await Promise.all(others.map(({ id }) => get("explain", { left_id: first.id, right_id: id })));
  // A source has no note. The last term tells the result, and one with no number has settled it.
  const summed = explained.map(({ terms }) => terms.slice(0, -1).filter(({ evidence }) => evidence !== null));
  const columns = new Map(summed.flat().map(({ term, note }) => [String([term, !note]), { term, note }]));
  const rows = others.map(({ id }, place) => {
    const own = new Map(summed[place].map(({ term, note, evidence }) => [String([term, !note]), evidence]));
    const told = explained[place].terms.filter((term) => !summed[place].includes(term)).map(({ note }) => note);
    return element("tr", {},
      element("th", { scope: "row" }, isolated(first.id), " and ", isolated(id)),
      [...columns.keys()].map((key) => element("td", { className: own.get(key) < 0 ? "against" : "" }, signed(own.get(key)))),
      element("td", {}, element("span", { className: "value long" }, told.join(" "))));
  });
  const heading = ({ term, note }) => element("th", { scope: "col", title: note ?? "" }, term);
  return [
    element("div", { className: "compared", tabIndex: 0, role: "group", ariaLabel: "Evidence" },
      element("table", { className: "members" },
        element("thead", {}, element("tr", {}, [{ term: "pair" }, ...columns.values(), { term: "result" }].map(heading))),
        element("tbody", {}, rows))),
    element("small", {}, "What each term adds to the log odds of the pair. Each 2.3 makes it ten times as likely."),
  ];
}
