// The panel under a question: how many answers there are, where they are kept, and their list.
import { given, isSaved, unsaved } from "./answers.js";
import { collection } from "./collection.js";
import { download } from "./csv.js";
import { byId, element, fill, isolated, link } from "./dom.js";
import { counted, number, quoted } from "./wording.js";

export const verdictOf = (same) => (same === null ? "Skipped" : same ? "Same" : "Different");

const decided = () => given().filter(({ same }) => same !== null);

export function showLedger(reopen) {
  const [answers, count, waiting] = [given(), decided().length, unsaved().length];
  const { writable, name } = collection;
  byId("tally").textContent = [
    count ? counted(count, "answer") : "No answers yet",
    answers.length > count && `${number(answers.length - count)} skipped`,
    writable && count && (waiting ? `${number(waiting)} not yet saved` : "all saved"),
  ].filter(Boolean).join(", ");
  fill(byId("keeping"), writable
    ? "Answers are saved to the collection after each round. Until then this browser keeps them."
    : ["This server only reads, so your answers stay in this browser. To use them, download them and run: ",
      element("code", {}, `hashweave dedupe ${/^[\w.-]+$/.test(name) ? name : quoted(name)} --answers answers.csv`)]);
  byId("save").hidden = !writable;
  byId("download").disabled = !count;
  byId("review").hidden = !answers.length;
  fill(byId("given"), answers.toReversed().map((answer) => element("li", {},
    element("strong", {}, verdictOf(answer.same)),
    element("span", {}, isolated(answer.name), writable && isSaved(answer) && element("small", {}, " saved")),
    Object.assign(link(() => reopen(answer), "Change"), { ariaLabel: `Change: ${answer.name}` }))));
}

byId("download").onclick = () => download(decided());
