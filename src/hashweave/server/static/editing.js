// Splitting a cluster and joining two. Either is one answer for every pair across the two groups.
import * as answers from "./answers.js";
import { collection } from "./collection.js";
import { byId, fill, isolated, link } from "./dom.js";
import { keyOf } from "./drafts.js";
import { again } from "./entries.js";
import { complain, report } from "./notices.js";
import { nameOf } from "./records.js";

let held = null;
let isBusy = false;

const across = (ours, theirs) => ours.flatMap((left) => theirs.map((right) => ({
  left_id: left.id, right_id: right.id, left_fingerprint: left.fingerprint, right_fingerprint: right.fingerprint,
  name: `${nameOf(left)} and ${nameOf(right)}`,
})));

function tell(...content) {
  fill(byId("editing"), content).hidden = !content.length;
  byId("view").classList.toggle("joining", held !== null);
}

export function refuse(message) {
  complain(message);
  byId("problem").scrollIntoView({ block: "nearest" });
}

async function applied(change, ...told) {
  if (isBusy) return;
  [isBusy, held] = [true, null];
  report({ stage: "Saving, and finding the clusters again" });
  try {
    await change();
    if (collection.writable) await answers.save();
    tell(...told);
    again();
  } catch (error) {
    tell();
    report(null);
    refuse(error.message);
  }
  isBusy = false;
}

function say(pairs, same, what) {
  const keys = new Set(pairs.map(keyOf));
  const earlier = answers.given().filter((answer) => answer.same !== null && keys.has(keyOf(answer)));
  const undo = () => applied(async () => {
    await answers.withdraw(pairs);
    for (const answer of earlier) answers.give([answer], answer.same);
  });
  const fate = collection.writable ? ". " : ", as answers in this browser. This server only reads, so download them under Questions. ";
  applied(() => answers.give(pairs, same), what, fate, link(undo, "Undo"));
}

export function split(records, ticked) {
  const rest = records.filter((record) => !ticked.includes(record));
  if (!ticked.length || !rest.length) refuse("Tick the records that are something else, and leave at least one.");
  else say(across(ticked, rest), false, ["Split ", isolated(ticked.map(nameOf).join(", ")), " off"]);
}

export function hold(records) {
  held = records;
  tell("Now find the cluster to join with that of ", isolated(nameOf(records[0])), ". ", link(() => { held = null; tell(); }, "Cancel"));
}

export function join(records) {
  if (records.some(({ id }) => id === held[0].id)) refuse("That is the chosen cluster itself. Find the other one.");
  else say(across(held, records), true, ["Joined ", isolated(nameOf(held[0])), " with ", isolated(nameOf(records[0]))]);
}
