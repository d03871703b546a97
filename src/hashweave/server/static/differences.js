// Marks the parts of a text that another lacks, whatever the order of their words.
import { element } from "./dom.js";

const MOST_COMPARISONS = 40_000;
const LEAST_LIKENESS = 0.65;

const WORD = /([\p{L}\p{M}\p{N}]+)/u;
const lettersOf = (word) => word.match(/\P{M}\p{M}*|\p{M}+/gu);

// The places, in ours, of the longest sequence of letters that both words have.
function sharedPlaces(ours, theirs) {
  let row = Array(theirs.length + 1).fill([]);
  for (const [place, letter] of ours.entries()) {
    const next = [[]];
    for (const [at, other] of theirs.entries()) {
      const longer = next[at].length > row[at + 1].length ? next[at] : row[at + 1];
      next.push(letter === other && row[at].length >= longer.length ? [...row[at], place] : longer);
    }
    row = next;
  }
  return row.at(-1);
}

// A word that is nearly one of the others has only its slips marked. One that merely lacks some
// letters has none to show, and is marked whole.
function markedWord(word, others) {
  const letters = lettersOf(word);
  let [shared, best] = [[], LEAST_LIKENESS];
  for (const other of others) {
    const places = sharedPlaces(letters, other);
    const likeness = (2 * places.length) / (letters.length + other.length);
    if (likeness > best) [shared, best] = [places.length < letters.length ? places : [], likeness];
  }
  const parts = [];
  for (const [place, letter] of letters.entries()) {
    if (shared.includes(place)) parts.push(letter);
    else if (parts.at(-1) instanceof Element) parts.at(-1).append(letter);
    else parts.push(element("mark", {}, letter));
  }
  return parts;
}

export function marked(text, other) {
  // Words stand at the odd places.
  const [ours, theirs] = [text, other].map((whole) => whole.split(WORD));
  const lacking = (parts, others) => {
    const known = new Set(others.map((word) => word.toLowerCase()));
    return new Set(parts.filter((word, place) => place % 2 && !known.has(word.toLowerCase())));
  };
  const [onlyOurs, onlyTheirs] = [lacking(ours, theirs), lacking(theirs, ours)];
  const work = [...onlyOurs].join("").length * [...onlyTheirs].join("").length;
  const near = work > MOST_COMPARISONS ? [] : [...onlyTheirs].map(lettersOf);
  return ours.map((part) => (onlyOurs.has(part) ? markedWord(part, near) : part));
}
