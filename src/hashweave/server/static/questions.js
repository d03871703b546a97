// The screen that asks whether two records are the same. Questions come a round at a time, for to
// learn from answers the server must run dedupe again.
import * as answers from "./answers.js";
import { get } from "./api.js";
import { collection } from "./collection.js";
import { comparison } from "./comparison.js";
import { byId, element, fill, link } from "./dom.js";
import { showLedger, verdictOf } from "./ledger.js";
import { announce, complain, notes, report } from "./notices.js";
import { clustered, nameOf, recordFrom } from "./records.js";
import { chance, counted } from "./wording.js";

const ROUND = 10;
const KEYS = { y: "same", n: "different", s: "unsure", u: "undo" };

const stage = element("div");
let queue = [];
let answered = 0;
let remarks = [];
let ending = null;
let isBusy = false;
let visit = null;

function questionOf(pair, read) {
  const records = [read(pair.left_id, pair.left), read(pair.right_id, pair.right)];
  return { ...answers.pairOf(pair), probability: pair.probability, records, name: records.map(nameOf).join(" and ") };
}

export function enter() {
  [queue, remarks, ending, isBusy] = [[], [], null, true];
  draw();
}

export async function load(entry, signal) {
  visit = signal;
  await busy(nextRound);
  return { content: stage, status: statusNow(), title: "Questions" };
}

// Answers wait while `work` runs. It ends without a trace if the user has left the screen.
async function busy(work) {
  const signal = visit;
  isBusy = true;
  complain();
  draw();
  const problem = await work(signal).then(() => null, (error) => error.message);
  if (signal.aborted) return;
  if (problem) complain(problem);
  isBusy = false;
  report(null);
  draw();
  announce(statusNow());
}

async function nextRound(signal) {
  [queue, ending] = [[], ["The questions could not be fetched. ", link(() => busy(nextRound), "Try again")]];
  report({ stage: "Choosing questions" });
  const { listed } = collection.limits;
  const count = Math.min(ROUND + answers.given().filter((answer) => !answers.isSaved(answer)).length, listed);
  const found = await get("questions", { count }, { signal, report });
  // The server asks nothing that it knows, so such a saved answer was for an earlier collection.
  const asked = new Set(found.questions.map(answers.keyOf));
  answers.forget((answer) => answers.isSaved(answer) && asked.has(answers.keyOf(answer)));
  answered = answers.unsaved().length % ROUND;
  queue = found.questions.filter((pair) => !answers.answerTo(pair)).slice(0, ROUND - answered)
    .map((pair) => questionOf(pair, clustered));
  ending = [
    found.questions.length < listed ? "There are no more questions. " : "The server has no more questions until it learns from some answers. ",
    answers.given().some(({ same }) => same === null) && link(askSkipped, "Ask the skipped ones again"),
  ];
}

function askSkipped() {
  answers.forget(({ same }) => same === null);
  busy(nextRound);
}

// A failure to save stops no one from answering: the next round's end tries again.
async function endRound(signal) {
  let failure = null;
  if (collection.writable && answers.unsaved().length) {
    report({ stage: `Saving ${counted(answers.unsaved().length, "answer")}, and learning from them` });
    remarks = await answers.save().catch((error) => { failure = error; }) ?? [];
  }
  if (signal.aborted) return;
  await nextRound(signal).catch((error) => { if (!failure) throw error; });
  if (failure) throw new Error(`The answers were not saved, and are still kept in this browser. ${failure.message}`);
}

function reply(same) {
  if (isBusy || !queue.length) return;
  try {
    answers.give(queue[0], same);
  } catch (error) {
    complain(error.message);
    return;
  }
  queue.shift();
  answered += 1;
  if (!queue.length) {
    busy(endRound);
    return;
  }
  draw();
  announce(`${verdictOf(same)}. ${statusNow()}`);
}

// The latest answer that is not already being asked again.
function undoable() {
  const open = new Set(queue.map(answers.keyOf));
  return answers.given().findLast((answer) => !open.has(answers.keyOf(answer)));
}

function reopen(answer) {
  if (isBusy || !answer) return;
  busy(async (signal) => {
    // A record that is gone must not keep its answer from being changed.
    const [left, right] = await Promise.all([answer.left_id, answer.right_id].map((id) =>
      get("record", { id }, { signal }).catch((error) => { if (error.status === 404) return {}; throw error; })));
    answers.takeBack(answer);
    const others = queue.filter((pair) => answers.keyOf(pair) !== answers.keyOf(answer));
    queue = [questionOf({ ...answer, left, right }, recordFrom), ...others];
    answered = Math.max(answered - 1, 0);
    scrollTo(0, 0);
  });
}

const position = () => `Question ${answered + 1} of ${answered + queue.length}`;
const statusNow = () => (queue.length ? `${position()}: ${queue[0].name}` : stage.textContent);

function draw() {
  const [question] = queue;
  const saved = question && answers.answerTo(question)?.saved;
  const hadFocus = byId("main").contains(document.activeElement);
  byId("round").textContent = question ? `${position()} in this round` : "";
  // Not `disabled`, which would take the focus away.
  for (const id of ["same", "different", "unsure"]) byId(id).ariaDisabled = String(isBusy || !question);
  byId("undo").ariaDisabled = String(isBusy || !undoable());
  byId("save").ariaDisabled = String(isBusy || !answers.unsaved().length);
  fill(stage,
    notes(remarks),
    saved !== undefined && notes([`This pair is saved as “${verdictOf(saved)}”. A new answer replaces that, and a skip leaves it.`]),
    question
      ? element("div", { id: "question", className: "card" },
        comparison(question.records, { isPair: true, label: "The two records" }),
        question.probability !== undefined && element("p", { className: "quiet" },
          `The estimated chance that they are the same: ${chance(question.probability)}.`))
      : !isBusy && element("p", { className: "empty" }, ending));
  showLedger(reopen);
  if (hadFocus && document.activeElement === document.body) byId("output").focus({ preventScroll: true });
}

byId("same").onclick = () => reply(true);
byId("different").onclick = () => reply(false);
byId("unsure").onclick = () => reply(null);
byId("undo").onclick = () => reopen(undoable());
byId("save").onclick = () => {
  if (!isBusy && answers.unsaved().length) busy(endRound);
};
byId("forget").onclick = () => {
  const lost = counted(answers.unsaved().length, "answer");
  if (isBusy || (answers.unsaved().length && !confirm(`${lost} will be lost, unless you have downloaded them.`))) return;
  answers.forget(() => true);
  busy(nextRound);
};

document.addEventListener("keydown", (event) => {
  const isPlain = !(event.ctrlKey || event.metaKey || event.altKey || event.repeat);
  if (!isPlain || !byId("questions").getClientRects().length || byId("record").open) return;
  // On a keyboard of another script, a key goes by its place.
  const letter = (/^[ -~]+$/.test(event.key) ? event.key : event.code.replace("Key", "")).toLowerCase();
  if (!Object.hasOwn(KEYS, letter)) return;
  event.preventDefault();
  byId(KEYS[letter]).click();
});

addEventListener("storage", () => byId("questions").hidden || draw());
