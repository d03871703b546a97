// A record as the page holds it: its id, and a Map of its values, whose names may be anything.
import { collection, columnsOf } from "./collection.js";
import { pairOf } from "./drafts.js";
import { shortened, spelled } from "./wording.js";

const LONGEST_NAME = 60;

// The server puts "record." before a column whose name it needs for itself.
export function recordFrom(id, values, taken = []) {
  const restored = (name) => taken.find((own) => name === `record.${own}`) ?? name;
  const entries = Object.entries(values).filter(([name]) => !taken.includes(name));
  const own = new Map(entries.map(([name, value]) => [restored(name), value]));
  const idName = collection.id_column ?? "id";
  if (own.get(idName) === id) own.delete(idName);
  return { id, values: own };
}

export const clustered = (id, values) => recordFrom(id, values, ["cluster", "probability"]);

// The first text with a word in it. A lone word is joined to one beside it, as a name to a surname.
export function titleOf({ values }) {
  const names = [...values.keys()];
  const texts = columnsOf(({ takes }) => takes === "prose")
    .map((column) => [column, spelled(values.get(column)).trim()])
    .filter(([, text]) => /\p{L}\p{M}*\p{L}/u.test(text))
    .slice(0, 2);
  const isName = texts.every(([column, text], place) =>
    !/\s/.test(text) && names.indexOf(column) === names.indexOf(texts[0][0]) + place);
  const parts = isName ? texts : texts.slice(0, 1);
  return { text: parts.map(([, text]) => text).join(" "), columns: parts.map(([column]) => column) };
}

// Failing that the id, which stands alone if it has a word in it, as a file's name has.
export const headingOf = (record, most) =>
  shortened(titleOf(record).text || (/\p{L}{3}/u.test(record.id) ? record.id : `Record ${record.id}`), most);

export function nameOf(record) {
  const [{ text }, id] = [titleOf(record), shortened(record.id, LONGEST_NAME)];
  return text ? `${shortened(text, LONGEST_NAME)} (${id})` : `record ${id}`;
}

// `read` makes a record of an id and its values.
export function questionOf(pair, read) {
  const records = [read(pair.left_id, pair.left), read(pair.right_id, pair.right)];
  return { ...pairOf(pair), probability: pair.probability, records, name: records.map(nameOf).join(" and ") };
}
