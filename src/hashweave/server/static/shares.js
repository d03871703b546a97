// Each source's share of a match. Sources go by their names, so any number can be told apart.
import { collection } from "./collection.js";
import { element, isolated } from "./dom.js";
import { counted, percent } from "./wording.js";

export function sharesOf(hit) {
  const parts = collection.sources
    .map((source) => ({ ...source, part: hit[`share.${source.name}`] }))
    .filter(({ part }) => part > 0);
  const total = parts.reduce((sum, { part }) => sum + part, 0);
  return parts.map((source) => ({ ...source, share: source.part / total })).sort((a, b) => b.share - a.share);
}

export function shareList(shares, most = Infinity) {
  if (!shares.length) return element("p", { className: "shares quiet" }, "No source agrees; only the codes are close.");
  const rest = shares.length > most + 1 ? shares.slice(most) : [];
  const others = { name: counted(rest.length, "other"), share: rest.reduce((sum, { share }) => sum + share, 0) };
  const listed = rest.length ? [...shares.slice(0, most), others] : shares;
  return element("ul", { className: "shares", ariaLabel: "Share of the match" }, listed.map((one) => {
    const row = element("li", { className: one === others ? "quiet" : "" },
      isolated(one.name), " ", element("span", {}, percent(one.share)));
    row.style.setProperty("--share", `${100 * one.share}%`);
    return row;
  }));
}
