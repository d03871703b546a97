// The user's answers, oldest first. Each is in the browser's storage before the next question is
// shown, and is read from there each time, so that two tabs lose none of each other's.
//
// `same` is true, false, or null for a skip. `saved` is what the server has been told, if anything.
import { post } from "./api.js";
import { collection } from "./collection.js";

const place = () => `answers of ${collection.name}`;

export const keyOf = ({ left_id, right_id }) => JSON.stringify([left_id, right_id].sort());

export const given = () => JSON.parse(localStorage.getItem(place())) ?? [];

export const isSaved = (answer) => answer.same === answer.saved;

export const unsaved = () => given().filter((answer) => answer.same !== null && !isSaved(answer));

export const answerTo = (pair) => given().find((answer) => keyOf(answer) === keyOf(pair));

function store(answers) {
  try {
    localStorage.setItem(place(), JSON.stringify(answers));
  } catch {
    throw new Error("This browser has no room to keep the answer. Download your answers, and then remove them from it.");
  }
}

export function forget(isUnwanted) {
  store(given().filter((answer) => !isUnwanted(answer)));
}

// The server can replace an answer but not drop it, so to skip a saved one leaves it as it is.
export function give(pair, same) {
  const saved = answerTo(pair)?.saved;
  const { left_id, right_id, name } = pair;
  const others = given().filter((answer) => keyOf(answer) !== keyOf(pair));
  store([...others, { left_id, right_id, name, same: same ?? saved ?? null, saved }]);
}

export function takeBack(pair) {
  store(given().flatMap((answer) => {
    if (keyOf(answer) !== keyOf(pair)) return [answer];
    return answer.saved === undefined ? [] : [{ ...answer, same: answer.saved }];
  }));
}

// Gives the server's notes.
export async function save() {
  const notes = [];
  while (unsaved().length) {
    const sent = unsaved().slice(0, collection.limits.answers);
    const reply = await post("answers", { answers: sent.map(({ left_id, right_id, same }) => ({ left_id, right_id, same })) });
    const told = new Map(sent.map((answer) => [keyOf(answer), answer.same]));
    store(given().map((answer) => ({ ...answer, saved: told.get(keyOf(answer)) ?? answer.saved })));
    notes.push(...reply.notes ?? []);
  }
  return notes;
}
