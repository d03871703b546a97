// The panel under a question: how many answers there are, where they are kept, and their list.
import { drafts, given, saved, savedTo, update } from "./answers.js";
import { collection } from "./collection.js";
import { downloadAnswers } from "./csv.js";
import { byId, element, fill, isolated, link } from "./dom.js";
import { complain } from "./notices.js";
import { counted, number, quoted } from "./wording.js";

export const verdictOf = (same) => (same === null ? "Skipped" : same ? "Same" : "Different");

export function showLedger(reopen, withdraw) {
  const [answers, waiting] = [given(), drafts.decided()];
  const [count, skipped] = [saved.total + waiting.filter((draft) => !savedTo(draft)).length, drafts.all().length - waiting.length];
  const { writable, name } = collection;
  byId("tally").textContent = [
    count ? counted(count, "answer") : "No answers yet",
    skipped && `${number(skipped)} skipped`,
    writable && count && (waiting.length ? `${number(waiting.length)} not yet saved` : "all saved"),
  ].filter(Boolean).join(", ");
  fill(byId("keeping"), writable
    ? "Answers are saved to the collection after each round. Until then this browser keeps them."
    : ["This server only reads, so your answers stay in this browser. To use them, download them and run: ",
      element("code", {}, `hashweave dedupe ${/^[\w.-]+$/.test(name) ? name : quoted(name)} --answers answers.csv`)]);
  byId("save").hidden = !writable;
  byId("download").disabled = !count;
  byId("review").hidden = !answers.length;
  byId("earlier").hidden = saved.listed.length >= saved.total;
  byId("forget").hidden = !drafts.all().length;
  const action = (act, text, answer) => Object.assign(link(() => act(answer), text), { ariaLabel: `${text}: ${answer.name}` });
  fill(byId("given"), answers.toReversed().map((answer) => element("li", {},
    element("strong", {}, verdictOf(answer.same)),
    element("span", {}, isolated(answer.name), answer.isSaved && element("small", {}, " saved")),
    element("span", { className: "actions" },
      action(reopen, "Change", answer),
      (writable || !answer.isSaved) && action(withdraw, "Withdraw", answer)))));
}

byId("download").onclick = async () => {
  saved.wanted = Infinity;
  if (saved.listed.length < saved.total) await update().catch((error) => complain(error.message));
  if (saved.listed.length >= saved.total) downloadAnswers("answers.csv", given().filter(({ same }) => same !== null));
};
