// A record's picture is fetched once it scrolls into view, and by script, to carry the token.
import { call } from "./api.js";
import { element, fill, link } from "./dom.js";

const whenSeen = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    whenSeen.unobserve(target);
    target.dispatchEvent(new Event("seen"));
  }
}, { rootMargin: "400px" });

export function thumbnail(id, column) {
  const frame = element("div", { className: "picture" });
  const retry = (event) => {
    event.stopPropagation();
    load();
  };
  const fail = ({ status }) => fill(frame, status === 404 ? "No picture" : link(retry, "The picture did not load. Try again"));
  const load = () => call(`thumbnail?${new URLSearchParams({ id, column })}`)
    .then((response) => response.blob())
    .then((content) => fill(frame, imageOf(content, `The picture of ${id}`)).firstChild.addEventListener("error", fail), fail);
  frame.addEventListener("seen", load);
  whenSeen.observe(frame);
  return frame;
}

export function imageOf(content, alt) {
  const src = URL.createObjectURL(content);
  const release = () => URL.revokeObjectURL(src);
  return element("img", { src, alt, onload: release, onerror: release });
}
