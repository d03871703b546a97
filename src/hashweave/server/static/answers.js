// The user's answers. Each is in the browser's storage before the next question is shown, as an
// item of its own: were they one list, a tab could write over what another had just added.
//
// `same` is true, false, or null for a skip. `saved` is what the server has been told, if anything.
import { post } from "./api.js";
import { collection } from "./collection.js";

const prefix = () => `answers/${collection.name}/`;

export const keyOf = ({ left_id, right_id }) => prefix() + JSON.stringify([left_id, right_id].sort());

// The fingerprints tie an answer to its two records, whatever becomes of their ids.
export const pairOf = ({ left_id, right_id, left_fingerprint = "", right_fingerprint = "" }) =>
  ({ left_id, right_id, left_fingerprint, right_fingerprint });

export const answerTo = (pair) => JSON.parse(localStorage.getItem(keyOf(pair)));

// The oldest first.
export const given = () => Object.entries(localStorage)
  .filter(([key]) => key.startsWith(prefix()))
  .map(([, text]) => JSON.parse(text))
  .sort((a, b) => a.turn - b.turn);

export const isSaved = (answer) => answer.same === answer.saved;

export const unsaved = () => given().filter((answer) => answer.same !== null && !isSaved(answer));

function store(answer) {
  try {
    localStorage.setItem(keyOf(answer), JSON.stringify(answer));
  } catch {
    throw new Error("This browser has no room to keep the answer. Download your answers, and then remove them from it.");
  }
}

export function forget(isUnwanted) {
  for (const answer of given().filter(isUnwanted)) localStorage.removeItem(keyOf(answer));
}

// The server can replace an answer but not drop it, so to skip a saved one leaves it as it is.
export function give(question, same) {
  const saved = answerTo(question)?.saved;
  store({ ...pairOf(question), name: question.name, same: same ?? saved ?? null, saved, turn: (given().at(-1)?.turn ?? 0) + 1 });
}

export function takeBack(pair) {
  const answer = answerTo(pair);
  if (answer?.saved === undefined) localStorage.removeItem(keyOf(pair));
  else store({ ...answer, same: answer.saved });
}

// Gives the server's notes.
export async function save() {
  const notes = [];
  while (unsaved().length) {
    const sent = unsaved().slice(0, collection.limits.answers);
    const reply = await post("answers", { answers: sent.map((answer) => ({ ...pairOf(answer), same: answer.same })) });
    for (const answer of sent) store({ ...answerTo(answer) ?? answer, saved: answer.same });
    notes.push(...reply.notes ?? []);
  }
  return notes;
}
