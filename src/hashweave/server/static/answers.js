// The user's answers: the drafts in this browser, and those that are saved in the collection.
import { get, post } from "./api.js";
import { collection } from "./collection.js";
import { Drafts, asSent, inRequests, keyOf } from "./drafts.js";
import { clustered, questionOf } from "./records.js";

export const drafts = new Drafts("answers");

// Only the latest are listed, and those are first.
export const saved = { total: 0, listed: [], wanted: 1 };

let newest = 0;

export const savedTo = (pair) => saved.listed.find((answer) => keyOf(answer) === keyOf(pair));

// The oldest first. A draft hides the saved answer that it will replace.
export function given() {
  const all = drafts.all();
  const keys = new Set(all.map(keyOf));
  const others = saved.listed.filter((answer) => !keys.has(keyOf(answer))).reverse();
  return [...all.filter(({ isOld }) => isOld), ...others, ...all.filter(({ isOld }) => !isOld)];
}

export function give(pairs, same) {
  drafts.give(pairs.filter((pair) => same !== null || !savedTo(pair)), same);
}

// Another tab or browser may have changed either kind.
export async function update({ signal, report } = {}) {
  const [turn, listed, count] = [++newest, [], collection.limits.listed];
  let total = Infinity;
  for (let offset = 0; offset < Math.min(total, saved.wanted); offset += count) {
    const page = await get("answers", { count, offset }, { signal, report });
    listed.push(...page.answers.map((answer) => ({ ...questionOf(answer, clustered), same: answer.same, isSaved: true })));
    total = page.total;
  }
  await drafts.recognise(signal);
  if (turn !== newest) return;
  Object.assign(saved, { total, listed });
  drafts.forget((draft) => savedTo(draft) && [null, savedTo(draft).same].includes(draft.same));
}

// Gives the server's notes.
export async function save() {
  const notes = [];
  for (const sent of inRequests(drafts.decided())) {
    notes.push(...(await post("answers", { answers: sent.map(asSent) })).notes ?? []);
    const said = new Map(sent.map(({ item, same }) => [item, same]));
    drafts.forget(({ item, same }) => said.get(item) === same);
  }
  for (const skip of drafts.all().filter(({ same }) => same === null)) drafts.put({ ...skip, isOld: true });
  return notes;
}

export async function withdraw(pairs) {
  for (const some of collection.writable ? inRequests(pairs) : []) {
    await post("answers", { answers: some.map((pair) => asSent({ ...pair, same: "withdraw" })) });
  }
  const keys = new Set(pairs.map(keyOf));
  drafts.forget((draft) => keys.has(keyOf(draft)));
}
