// The screen that measures the precision, by asking about accepted pairs that are drawn at random.
// Its answers stay in the browser and teach nothing, or they would bend what they measure.
import { get, post } from "./api.js";
import { collection } from "./collection.js";
import { comparison } from "./comparison.js";
import { downloadAnswers } from "./csv.js";
import { byId, element, fill, link } from "./dom.js";
import { Drafts, asSent, keyOf } from "./drafts.js";
import { announce, complain, report } from "./notices.js";
import { clustered, questionOf } from "./records.js";
import { takeReplies } from "./replies.js";
import { counted, number } from "./wording.js";

const drafts = new Drafts("audit");
const [stage, result] = [element("div"), element("p", { id: "measured" })];
let sample = [];
let question = null;
let newest = 0;

const allow = takeReplies(byId("audit"), { y: () => reply(true), n: () => reply(false), s: () => reply(null), u: undo });

// Those about an earlier sample do not count.
function given() {
  const keys = new Set(sample.map(keyOf));
  return drafts.all().filter((answer) => keys.has(keyOf(answer)));
}

const decided = () => given().filter(({ same }) => same !== null);

export function enter() {
  [sample, question] = [[], null];
  allow(false, false);
}

export async function load(entry, signal) {
  report({ stage: "Drawing pairs" });
  const { questions } = await get("audit", { count: collection.limits.listed }, { signal, report });
  await drafts.recognise(signal);
  sample = questions.map((pair) => questionOf(pair, clustered));
  const actions = element("p", { className: "actions" },
    link(() => downloadAnswers("audit.csv", decided()), "Download audit.csv"), link(restart, "Start again"));
  return { content: [stage, sample.length && element("div", { className: "card measure" }, result, actions)], status: draw(), title: "Audit" };
}

function change(work) {
  complain();
  try {
    work();
  } catch (error) {
    complain(error.message);
  }
  announce(draw());
}

function reply(same) {
  if (question) change(() => drafts.give([question], same));
}

function undo() {
  const last = given().at(-1);
  if (last) change(() => drafts.forget(({ item }) => item === last.item));
}

function restart() {
  if (confirm("The answers of this audit will be lost, unless you have downloaded them.")) change(() => drafts.forget(() => true));
}

// Gives what to announce.
function draw() {
  const done = new Set(given().map(keyOf));
  question = sample.find((pair) => !done.has(keyOf(pair)));
  const position = question ? `Pair ${number(done.size + 1)} of ${number(sample.length)}` : "";
  byId("drawn").textContent = position;
  allow(question, done.size);
  fill(stage, question
    ? element("div", { id: "question", className: "card" }, comparison(question.records, { isPair: true, label: "The two records" }))
    : element("p", { className: "empty" }, sample.length ? "The audit is complete." : "No pair is accepted, so there is nothing to audit."));
  measure();
  return question ? `${position}: ${question.name}` : stage.textContent;
}

async function measure() {
  const [turn, answers] = [++newest, decided().map(asSent)];
  const text = answers.length
    ? await post("audit", { answers }).then(inWords, (error) => error.message)
    : "These pairs were accepted, and are drawn at random. Your answers measure the precision, and change no cluster.";
  if (turn === newest) result.textContent = text;
}

function inWords({ precision, precision_interval: [low, high], audited, wrong }) {
  const percent = (share) => `${(100 * share).toFixed(1)}%`;
  return `Measured precision ${percent(precision)}, with ${number(wrong)} of ${counted(audited, "pair")} wrong. The 95% interval is ${percent(low)} to ${percent(high)}.`;
}
