// Answers that this browser keeps. Each is an item of its own in the storage: were they one list,
// a tab could write over what another had just added. `same` is true, false, or null for a skip.
//
// Another collection may have had this name and address, so only those count whose records the
// server recognises by their fingerprints. The rest wait for theirs.
import { post } from "./api.js";
import { collection } from "./collection.js";

const CHECKSUM = 9;

export const keyOf = ({ left_id, right_id }) => JSON.stringify([left_id, right_id].sort());

export const pairOf = ({ left_id, right_id, left_fingerprint = "", right_fingerprint = "" }) =>
  ({ left_id, right_id, left_fingerprint, right_fingerprint });

export const asSent = (answer) => ({ ...pairOf(answer), same: answer.same });

export function* inRequests(answers) {
  const most = collection.limits.answers;
  for (let start = 0; start < answers.length; start += most) yield answers.slice(start, start + most);
}

export class Drafts {
  #kind;
  #isOurs = new Map();

  constructor(kind) {
    this.#kind = kind;
  }

  get #prefix() {
    return `${this.#kind}/${collection.name}/`;
  }

  #stored() {
    return Object.entries(localStorage)
      .filter(([item]) => item.startsWith(this.#prefix))
      .map(([item, text]) => ({ ...JSON.parse(text), item }));
  }

  async recognise(signal) {
    for (const some of inRequests(this.#stored())) {
      const answers = some.map((answer) => ({ ...pairOf(answer), same: true }));
      const { recognised } = await post("answers/recognise", { answers }, signal);
      some.forEach(({ item }, place) => this.#isOurs.set(item, recognised[place]));
    }
  }

  // The oldest first.
  all() {
    return this.#stored().filter(({ item }) => this.#isOurs.get(item)).sort((a, b) => a.turn - b.turn);
  }

  decided() {
    return this.all().filter(({ same }) => same !== null);
  }

  to(pair) {
    return this.all().find((answer) => keyOf(answer) === keyOf(pair));
  }

  // A skip never takes the place of an answer, which another tab may have given.
  give(pairs, same) {
    const all = this.all();
    const earlier = new Map(all.map((answer) => [keyOf(answer), answer]));
    let turn = all.at(-1)?.turn ?? 0;
    for (const pair of pairs) {
      const marks = [pair.left_fingerprint, pair.right_fingerprint].map((mark = "") => mark.slice(0, CHECKSUM));
      const item = earlier.get(keyOf(pair))?.item ?? this.#prefix + keyOf(pair) + marks.sort();
      const kept = JSON.parse(localStorage.getItem(item));
      this.put({ ...pairOf(pair), name: pair.name, same: same ?? kept?.same ?? null, turn: ++turn, item });
    }
  }

  put({ item, ...answer }) {
    try {
      localStorage.setItem(item, JSON.stringify(answer));
    } catch {
      throw new Error("This browser has no room to keep the answer. Download your answers, and then remove them from it.");
    }
    this.#isOurs.set(item, true);
  }

  forget(isUnwanted) {
    for (const { item } of this.all().filter(isUnwanted)) localStorage.removeItem(item);
  }
}
