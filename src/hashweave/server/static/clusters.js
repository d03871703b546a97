// The screen that pages through the clusters.
import { drafts, update } from "./answers.js";
import { get, getFile } from "./api.js";
import { collection, refresh } from "./collection.js";
import { comparison, tallied } from "./comparison.js";
import { download } from "./csv.js";
import { byId, element, fill, isolated, link, on } from "./dom.js";
import { hold, join, refuse, split } from "./editing.js";
import { address, go } from "./entries.js";
import { evidenceOf } from "./evidence.js";
import { notes, report } from "./notices.js";
import { clustered, headingOf } from "./records.js";
import { chance, counted, number } from "./wording.js";

const PER_PAGE = 20;
const LONGEST_TITLE = 80;
const MOST_EXPLAINED = 8;

const orderIn = (asked) => (asked.get("order") === "doubt" ? "doubt" : "size");

export function enter({ asked }) {
  for (const order of ["size", "doubt"]) {
    byId(`by-${order}`).ariaCurrent = !asked.has("id") && !asked.has("text") && order === orderIn(asked) ? "true" : null;
  }
  byId("member").value = asked.get("text") ?? asked.get("id") ?? "";
}

export async function load({ asked }, signal) {
  const page = Math.min(Math.max(Number.parseInt(asked.get("page"), 10) || 1, 1), 1e9);
  const [id, text, offset] = [asked.get("id"), asked.get("text"), (page - 1) * PER_PAGE];
  const wanted = text !== null ? { text, count: PER_PAGE } : id !== null ? { id } : { count: PER_PAGE, offset, order: orderIn(asked) };
  report({ stage: "Finding the clusters" });
  const found = await get("clusters", wanted, { signal, report });
  await update({ signal, report });
  await refresh();

  const { summary, total, clusters } = found;
  const status = text !== null ? `${counted(total, "cluster")} for “${text}”`
    : id === null ? extentOf(offset, clusters.length, total)
      : clusters[0].size > 1 ? `The cluster of ${id}` : `No other record is the same as ${id}`;
  const pages = Math.ceil(total / PER_PAGE);
  const turn = (to, text) => element("a", { href: address({ ...Object.fromEntries(asked), page: to }) }, text);
  const pager = (ariaLabel) => id === null && (pages > 1 || page > 1) && element("nav", { className: "pages", ariaLabel },
    page > 1 && turn(Math.max(Math.min(page - 1, pages), 1), "Previous"), page < pages && turn(page + 1, "Next"));
  return {
    content: [
      figures(summary),
      notes([...warnings(summary), ...found.notes ?? []]),
      element("div", { className: "bar" }, element("h2", {}, status), pager("Pages")),
      element("ol", { id: "listed" }, clusters.map(card)),
      clusters.length && pager("More pages"),
    ],
    status,
    title: "Clusters",
    revision: collection.revision,
  };
}

function extentOf(offset, count, total) {
  const all = `${counted(total, "cluster")} with duplicates`;
  if (!total) return "No duplicates were found";
  if (!count) return `This page lies beyond the ${all}`;
  return count === total ? all : `${number(offset + 1)} to ${number(offset + count)} of ${all}`;
}

function figures(summary) {
  const listed = {
    Records: number(summary.records),
    "Distinct things": number(summary.clusters),
    Duplicates: number(summary.records - summary.clusters),
    ...(summary.expected_precision !== null && {
      "Expected precision": chance(summary.expected_precision),
      "Expected recall": chance(summary.expected_recall),
    }),
    "Answers used": number(summary.answers),
  };
  return element("dl", { className: "figures" }, Object.entries(listed).map(([name, value]) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, value))));
}

function warnings({ doubts, other_reading: reading }) {
  const waiting = drafts.decided().length;
  const questions = () => element("a", { href: address({ screen: "questions" }) }, "Questions");
  return [
    doubts.length && [`The expected figures may be too high, for ${doubts.join("; ")}. Answers under `, questions(), " would settle it."],
    reading && !reading.chosen && [`There is another reading, in which records that differ only in ${reading.separated_by.join(", ")} are one thing. The first `, questions(), " decide."],
    waiting && [`These clusters do not know of ${counted(waiting, "answer")} yet to be ${collection.writable ? "saved" : "downloaded"} under `, questions(), "."],
  ].filter(Boolean);
}

function card({ cluster, size, probability, records: members }) {
  const records = members.map((member) => ({ ...clustered(member.id, member.record), probability: member.probability, fingerprint: member.fingerprint }));
  const [title] = tallied(records.map((record) => headingOf(record, LONGEST_TITLE))).keys();
  const shown = size > records.length ? `, of which ${number(records.length)} are listed` : "";
  const [ticked, evidence] = [new Set(), element("div", { className: "evidence" })];
  const action = (act, text, className = "") => Object.assign(link(act, text), { className: `link ${className}` });
  const whole = (act) => () => (shown ? refuse("This cluster is too large to change here. Give dedupe a file of answers.") : act());
  const explain = action(async () => {
    explain.ariaExpanded = String(explain.ariaExpanded === "false");
    const content = explain.ariaExpanded === "true" && await evidenceOf(records.slice(0, MOST_EXPLAINED)).catch((error) => error.message);
    fill(evidence, explain.ariaExpanded === "true" && content);
  }, "Evidence");
  explain.ariaExpanded = "false";
  return element("li", { className: "cluster card" },
    element("h3", {}, isolated(title), " ", element("small", {},
      `Cluster ${cluster} · ${counted(size, "record")}${shown} · ${chance(probability)} sure`)),
    comparison(records, { label: `Cluster ${cluster}`, ticked: size > 1 && ticked }),
    element("p", { className: "actions" },
      size > 1 && [explain, action(whole(() => split(records, [...ticked])), "Split off the ticked records")],
      action(whole(() => hold(records)), "Join with another cluster…", "holding"),
      action(whole(() => join(records)), "Join with the chosen cluster", "joining")),
    evidence);
}

on(byId("find"), "submit", () => go({ screen: "clusters", ...(byId("member").value.trim() && { text: byId("member").value }) }));
for (const [rows, name] of Object.entries({ records: "clusters.csv", merged: "masters.csv" })) {
  byId(`get-${rows}`).onclick = () => getFile("download", { rows }, { report })
    .then((content) => download(name, content), (error) => refuse(error.message))
    .finally(() => report(null));
}
