// Draws hits as rows, or as thumbnails where the collection has pictures.
import { byId, element } from "./dom.js";

const COLOURS = 8;
const LONGEST_VALUE = 400;
const OWN_FIELDS = ["rank", "id", "distance", "score"];

export function showHits(hits, { sources, imageColumn, thumbnail, moreLike }) {
  const shares = hits.map((hit) => sharesOf(hit, sources));
  const used = new Set(shares.flat().map((share) => share.source));
  byId("legend").replaceChildren(
    ...sources.filter((source) => used.has(source)).map((source) =>
      element("li", {}, element("i", { className: colourOf(source) }), source.name)),
  );
  byId("hits").className = imageColumn === undefined ? "rows" : "cards";
  byId("hits").replaceChildren(...hits.map((hit, place) => {
    const more = () => moreLike(hit.id);
    const item = element("li", { className: "hit" },
      imageColumn === undefined ? null : picture(hit, thumbnail, more),
      record(hit, sources, imageColumn),
      element("div", { className: "verdict" },
        element("span", { className: "score", title: `Hamming distance ${hit.distance}` }, hit.score.toFixed(2)),
        shareBar(shares[place]),
        element("button", { className: "more", onclick: more }, "More like this"),
      ),
    );
    item.dataset.id = hit.id;
    return item;
  }));
}

const colourOf = (source) => `colour-${source.place % COLOURS}`;

function sharesOf(hit, sources) {
  const parts = sources
    .map((source) => ({ source, part: hit[`share.${source.name}`] }))
    .filter(({ part }) => part > 0);
  const total = parts.reduce((sum, { part }) => sum + part, 0);
  return parts.map(({ source, part }) => ({ source, percent: (100 * part) / total }));
}

function shareBar(shares) {
  if (!shares.length) {
    const title = "No source agrees with the query directly: the codes alone are close.";
    return element("span", { className: "by-code", title }, "by its code alone");
  }
  const title = shares.map(({ source, percent }) => `${source.name} ${percent.toFixed(0)}%`).join(", ");
  const pieces = shares.map(({ source, percent }) => {
    const piece = element("i", { className: colourOf(source) });
    piece.style.flexGrow = percent;
    return piece;
  });
  return element("span", { className: "shares", role: "img", title, ariaLabel: title }, ...pieces);
}

function record(hit, sources, imageColumn) {
  const hidden = new Set([...OWN_FIELDS, imageColumn, ...sources.map(({ name }) => `share.${name}`)]);
  const filled = Object.entries(hit).filter(([name, value]) => !hidden.has(name) && value !== null && value !== "");
  const isText = ([name]) => sources.some(({ columns, takes }) => columns.includes(name) && takes === "prose");
  const title = filled.find(isText);
  const others = filled.filter((entry) => entry !== title);
  if (title) others.push(["id", hit.id]);
  return element("div", { className: "record" },
    element("h3", { dir: "auto" }, spelled(title ? title[1] : hit.id)),
    element("dl", {}, ...others.map(([name, value]) =>
      element("div", { title: spelled(value) }, element("dt", {}, name), element("dd", { dir: "auto" }, spelled(value))))),
  );
}

function spelled(value) {
  const isVector = Array.isArray(value) && value.length > 8 && typeof value[0] === "number";
  const text = isVector ? `${value.length} numbers` : [value].flat().join(", ");
  return text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : text;
}

// A picture is fetched once it scrolls into view, and by script, so that it can carry the token.
const whenSeen = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    whenSeen.unobserve(target);
    target.dispatchEvent(new Event("seen"));
  }
}, { rootMargin: "400px" });

function picture(hit, thumbnail, more) {
  const frame = element("div", { className: "picture", onclick: more });
  frame.addEventListener("seen", () => thumbnail(hit.id).then(
    (content) => frame.append(imageOf(content, `The picture of ${hit.id}`)),
    () => frame.append("No picture"),
  ));
  whenSeen.observe(frame);
  return frame;
}

export function imageOf(content, alt) {
  const src = URL.createObjectURL(content);
  const release = () => URL.revokeObjectURL(src);
  return element("img", { src, alt, onload: release, onerror: release });
}
