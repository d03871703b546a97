// The search screen. Words, fields, a picture and a filter make one query. A search like a stored
// record keeps the filter, and sets the rest aside until the record is removed.
import { get, post } from "./api.js";
import { collection, imageColumns, refresh } from "./collection.js";
import { byId, element, isolated, on } from "./dom.js";
import { current, go } from "./entries.js";
import * as form from "./form.js";
import { columnsWanted, hitList } from "./hits.js";
import { complain, notes } from "./notices.js";
import { nameOf, recordFrom } from "./records.js";
import { copyOf, keepUpload, uploadOf } from "./uploads.js";
import { counted, megabytes, number, shortened } from "./wording.js";

const NARROWING = ["where", "k"];
const LONGEST_TERM = 80;
const ROOM_FOR_HEADERS = 1000;

let latest = null;

const without = (asked, keys) => new URLSearchParams([...asked].filter(([key]) => !keys.includes(key)));
const subjectOf = (asked) => String(without(asked, [...NARROWING, "like"]));
const countIn = (asked) => Number(asked.get("k") ?? byId("k").defaultValue);

export function enter(entry) {
  // To come back from another screen leaves the form as it was.
  const isResumed = !byId("view").firstChild && String(entry.asked) === String(latest?.asked);
  entry.kept.draft ??= isResumed ? latest.kept.draft : undefined;
  form.write(new URLSearchParams(entry.kept.draft ?? entry.asked));
  byId("search").classList.toggle("aside", entry.asked.has("like") && subjectOf(entry.asked) !== "");
  latest = entry;
}

export async function load(entry, signal) {
  const { asked } = entry;
  await refresh().catch(() => {});
  const { revision } = collection;
  const file = await uploadOf(asked.get("picture"));
  const example = asked.has("like") && get("record", { id: asked.get("like") }, { signal }).catch(() => ({}));
  const isGone = asked.has("image") && !file;
  const warnings = isGone ? [`This browser no longer has the picture ${asked.get("file") ?? "of this search"}, so it is left out. Choose it again.`] : [];
  if (isGone && !signal.aborted) form.write(without(form.read(), form.PICTURE));

  const pending = entry.pending ?? find(asked, file, signal);
  entry.pending = null;
  const found = await pending.catch((error) => ({ problem: error.message }));
  const terms = termsOf(asked, file, await example);
  if (!found) return { content: [notes(warnings), invitation(asked)], status: warnings.join(" ") };

  const lead = found.problem ? "Cannot search" : found.hits.length ? counted(found.hits.length, "hit") : "No hits";
  const heading = element("h2", { id: "asked" }, lead, terms);
  if (asked.has("like") && subjectOf(asked)) {
    heading.append(element("small", {}, " (the rest of the form is set aside)"));
  }
  if (found.hits?.length === 0 && asked.has("where")) warnings.push("No record passes the filter.");
  warnings.push(...found.notes ?? []);
  return {
    content: [heading, notes(warnings), found.hits && hitList(found.hits, (like) => ask(form.read(), { like }))],
    status: [heading.textContent, ...warnings].join(". "),
    title: terms[0].at(-1).textContent,
    problem: found.problem,
    revision: !found.problem && revision,
  };
}

// The server's answer, or null if there is nothing to search by.
async function find(asked, file, signal) {
  const [text, values] = [asked.get("text"), form.valuesIn(asked)];
  if (!(asked.has("like") || file || text || values.length)) return null;
  const k = countIn(asked);
  if (!(Number.isInteger(k) && k >= 1 && k <= collection.limits.k)) {
    throw new Error(`The number of hits must be a whole number from 1 to ${number(collection.limits.k)}.`);
  }
  const options = { k, where: asked.get("where"), explain: true, columns: columnsWanted() };
  if (asked.has("like")) return post("similar", { id: asked.get("like"), ...options }, signal);
  const query = Object.fromEntries(values);
  if (!file) return post("search", { ...(values.length ? { query, text } : { query: text }), ...options }, signal);
  const body = new FormData();
  body.append("image", file);
  body.append("request", JSON.stringify({ query, text, column: asked.get("image"), ...options }));
  return post("search/image", body, signal);
}

// The parts of the sentence that says what was asked, each with a button that removes it alone.
function termsOf(asked, file, example) {
  const term = (what, keys, ...words) => element("span", { className: "term" }, element("span", {}, words),
    element("button", { type: "button", ariaLabel: `Remove ${what}`, title: `Remove ${what}`, onclick: () => remove(keys) }));
  const cited = (text) => ["“", isolated(shortened(text.trim(), LONGEST_TERM)), "”"];
  const subjects = example
    ? [term("the record", ["like"], isolated(nameOf(recordFrom(asked.get("like"), example))))]
    : [
      asked.get("text") && term("the words", ["text"], cited(asked.get("text"))),
      ...form.valuesIn(asked).map(([column, value]) =>
        term(`the field ${column}`, [form.FIELD + column], isolated(column), " ", cited(value))),
      file && term("the picture", form.PICTURE, "picture ", isolated(shortened(file.name, LONGEST_TERM))),
    ].filter(Boolean);
  const where = asked.get("where");
  return [
    ...subjects.map((one, place) => [place ? " and " : example ? " like " : " for ", one]),
    where && [" with the filter ", term("the filter", ["where"], element("code", {}, shortened(where.trim(), 2 * LONGEST_TERM)))],
  ];
}

function invitation(asked) {
  const ways = [!byId("text").disabled && "type some words", !byId("by-field").hidden && "fill in a field", imageColumns().length && "give a picture"];
  const listed = new Intl.ListFormat("en", { type: "disjunction" }).format(ways.filter(Boolean));
  const text = !collection.records ? "The collection has no records yet."
    : asked.has("where") ? `A filter only narrows a search. To start one, ${listed}.`
      : `To find similar records, ${listed}.`;
  return element("p", { className: "empty" }, text);
}

// What is typed goes along to the new entry, and the old one goes back to what it had asked.
function ask(typed, more = {}, pending = null) {
  current.kept.draft = undefined;
  form.foldIfNarrow();
  go([...typed, ...Object.entries(more)], { pending });
}

function remove(keys) {
  const like = current.asked.get("like");
  ask(without(form.read(), keys), like === null || keys.includes("like") ? {} : { like });
}

function submit() {
  const [typed, { asked }] = [form.read(), current];
  ask(typed, asked.has("like") && subjectOf(typed) === subjectOf(asked) ? { like: asked.get("like") } : {});
}

let newestOffer = 0;

// A picture joins the form only once the server has taken it.
async function attach({ file: offered, column }) {
  const [turn, entry, most] = [++newestOffer, current, collection.limits.upload_bytes];
  const isWanted = () => turn === newestOffer && entry === current;
  const typed = () => without(form.read(), form.PICTURE);
  try {
    if (column === undefined) throw new Error("This collection has no pictures to compare it with.");
    if (offered.size > most - ROOM_FOR_HEADERS) {
      throw new Error(`It has ${megabytes(offered.size)}, and a picture must have less than ${megabytes(most)}.`);
    }
    form.showSending(column);
    const file = await copyOf(offered).catch(() => { throw new Error("It cannot be read."); });
    const sent = typed();
    const pending = find(new URLSearchParams([...sent, ["image", column]]), file);
    // The fault may lie in the rest of the form.
    await pending.catch(() => find(new URLSearchParams({ image: column, k: 1 }), file));
    if (!isWanted()) return;
    const picture = { picture: keepUpload(file), file: file.name, image: column };
    ask(typed(), picture, String(typed()) === String(sent) ? pending : null);
  } catch (error) {
    if (!isWanted()) return;
    complain(`${offered.name} was not attached. ${error.message}`);
    byId("problem").scrollIntoView({ block: "nearest" });
  } finally {
    if (turn === newestOffer) form.showSending(null);
  }
}

on(byId("search"), "submit", submit);
byId("search").addEventListener("input", () => { current.kept.draft = String(form.read()); });
byId("clear").onclick = () => ask([]);
form.events.addEventListener("picture", ({ detail }) => attach(detail));
