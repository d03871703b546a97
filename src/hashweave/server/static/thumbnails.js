// A record's picture is fetched once it scrolls into view, and by script, to carry the token.
import { call } from "./api.js";
import { element } from "./dom.js";

const whenSeen = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    whenSeen.unobserve(target);
    target.dispatchEvent(new Event("seen"));
  }
}, { rootMargin: "400px" });

export function thumbnail(id, column) {
  const frame = element("div", { className: "picture" });
  frame.addEventListener("seen", () => call(`thumbnail?${new URLSearchParams({ id, column })}`)
    .then((response) => response.blob())
    .then((content) => frame.append(imageOf(content, `The picture of ${id}`)), () => frame.append("No picture")));
  whenSeen.observe(frame);
  return frame;
}

export function imageOf(content, alt) {
  const src = URL.createObjectURL(content);
  const release = () => URL.revokeObjectURL(src);
  return element("img", { src, alt, onload: release, onerror: release });
}
