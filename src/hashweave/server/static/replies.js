// The buttons and keys that answer a question.
import { byId } from "./dom.js";

// `handlers` are by the letter of each button's key.
export function takeReplies(section, handlers) {
  const buttonOf = (letter) => section.querySelector(`[aria-keyshortcuts="${letter.toUpperCase()}"]`);
  for (const [letter, handle] of Object.entries(handlers)) {
    // The second half of a double click would answer a pair that nobody has read.
    buttonOf(letter).onclick = ({ detail }) => detail > 1 || handle();
  }
  document.addEventListener("keydown", (event) => {
    const isPlain = !(event.ctrlKey || event.metaKey || event.altKey || event.repeat);
    if (!isPlain || !section.getClientRects().length || byId("record").open) return;
    // On a keyboard of another script, a key goes by its place.
    const letter = (/^[ -~]+$/.test(event.key) ? event.key : event.code.replace("Key", "")).toLowerCase();
    if (!Object.hasOwn(handlers, letter)) return;
    event.preventDefault();
    handlers[letter]();
  });
  // Not `disabled`, which would take the focus away.
  return (mayAnswer, mayUndo) => {
    for (const letter of Object.keys(handlers)) buttonOf(letter).ariaDisabled = String(!(letter === "u" ? mayUndo : mayAnswer));
  };
}
