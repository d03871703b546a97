// The screen that asks whether two records are the same. Questions come a round at a time, for to
// learn from answers the server must run dedupe again.
import * as answers from "./answers.js";
import { get } from "./api.js";
import { collection } from "./collection.js";
import { comparison } from "./comparison.js";
import { byId, element, fill, link } from "./dom.js";
import { keyOf } from "./drafts.js";
import { showLedger, verdictOf } from "./ledger.js";
import { announce, complain, notes, report } from "./notices.js";
import { clustered, questionOf, recordFrom } from "./records.js";
import { takeReplies } from "./replies.js";
import { chance, counted } from "./wording.js";

const ROUND = 10;
const { drafts } = answers;

const stage = element("div");
let queue = [];
let answered = 0;
let remarks = [];
let ending = null;
let isBusy = false;
let visit = null;

const allow = takeReplies(byId("questions"), {
  y: () => reply(true), n: () => reply(false), s: () => reply(null), u: () => reopen(undoable()),
});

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
  await answers.update({ signal, report });
  const found = await get("questions", { count: Math.min(ROUND + drafts.all().length, listed) }, { signal, report });
  answered = drafts.decided().length % ROUND;
  queue = found.questions.filter((pair) => !drafts.to(pair)).slice(0, ROUND - answered)
    .map((pair) => questionOf(pair, clustered));
  ending = [
    found.questions.length < listed ? "There are no more questions. " : "The server has no more questions until it learns from some answers. ",
    drafts.all().some(({ same }) => same === null) && link(askSkipped, "Ask the skipped ones again"),
  ];
}

function askSkipped() {
  drafts.forget(({ same }) => same === null);
  busy(nextRound);
}

// A failure to save stops no one from answering: the next round's end tries again.
async function endRound(signal) {
  let failure = null;
  if (collection.writable && drafts.decided().length) {
    report({ stage: `Saving ${counted(drafts.decided().length, "answer")}, and learning from them` });
    remarks = await answers.save().catch((error) => { failure = error; }) ?? [];
  }
  if (signal.aborted) return;
  await nextRound(signal).catch((error) => { if (!failure) throw error; });
  if (failure) throw new Error(`The answers were not saved, and are still kept in this browser. ${failure.message}`);
}

function reply(same) {
  if (isBusy || !queue.length) return;
  try {
    answers.give([queue[0]], same);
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
  const open = new Set(queue.map(keyOf));
  return answers.given().findLast((answer) => !open.has(keyOf(answer)));
}

function reopen(answer) {
  if (isBusy || !answer) return;
  busy(async (signal) => {
    // A record that is gone must not keep its answer from being changed.
    const [left, right] = await Promise.all([answer.left_id, answer.right_id].map((id) =>
      get("record", { id }, { signal }).catch((error) => { if (error.status === 404) return {}; throw error; })));
    drafts.forget((draft) => keyOf(draft) === keyOf(answer));
    const others = queue.filter((pair) => keyOf(pair) !== keyOf(answer));
    queue = [questionOf({ ...answer, left, right }, recordFrom), ...others];
    answered = Math.max(answered - 1, 0);
    scrollTo(0, 0);
  });
}

function withdraw(answer) {
  if (isBusy) return;
  busy(async (signal) => {
    report({ stage: "Withdrawing the answer" });
    await answers.withdraw([answer]);
    await nextRound(signal);
  });
}

const position = () => `Question ${answered + 1} of ${answered + queue.length}`;
const statusNow = () => (queue.length ? `${position()}: ${queue[0].name}` : stage.textContent);

function draw() {
  const [question] = queue;
  const saved = question && answers.savedTo(question)?.same;
  const hadFocus = byId("main").contains(document.activeElement);
  byId("round").textContent = question ? `${position()} in this round` : "";
  allow(!isBusy && question, !isBusy && undoable());
  byId("save").ariaDisabled = String(isBusy || !drafts.decided().length);
  fill(stage,
    notes(remarks),
    saved !== undefined && notes([`This pair is saved as “${verdictOf(saved)}”. A new answer replaces that, and a skip leaves it.`]),
    question
      ? element("div", { id: "question", className: "card" },
        comparison(question.records, { isPair: true, label: "The two records" }),
        question.probability !== undefined && element("p", { className: "quiet" },
          `The estimated chance that they are the same: ${chance(question.probability)}.`))
      : !isBusy && element("p", { className: "empty" }, ending));
  showLedger(reopen, withdraw);
  if (hadFocus && document.activeElement === document.body) byId("output").focus({ preventScroll: true });
}

byId("save").onclick = () => {
  if (!isBusy && drafts.decided().length) busy(endRound);
};
byId("forget").onclick = () => {
  const { length } = drafts.decided();
  if (isBusy || (length && !confirm(`${counted(length, "answer")} will be lost, unless you have downloaded them.`))) return;
  drafts.forget(() => true);
  busy(nextRound);
};
byId("earlier").onclick = () => {
  answers.saved.wanted = answers.saved.listed.length + 1;
  if (!isBusy) busy((signal) => answers.update({ signal, report }));
};

// Should that fail, the tab shows what it knew.
addEventListener("storage", () => byId("questions").hidden || answers.update().then(draw, () => {}));
