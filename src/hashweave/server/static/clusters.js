// The screen that pages through the clusters.
import { unsaved } from "./answers.js";
import { get } from "./api.js";
import { collection, refresh } from "./collection.js";
import { comparison, tallied } from "./comparison.js";
import { byId, element, isolated, on } from "./dom.js";
import { address, go } from "./entries.js";
import { notes, report } from "./notices.js";
import { clustered, headingOf } from "./records.js";
import { chance, counted, number } from "./wording.js";

const PER_PAGE = 20;
const LONGEST_TITLE = 80;

const orderIn = (asked) => (asked.get("order") === "doubt" ? "doubt" : "size");

export function enter({ asked }) {
  for (const order of ["size", "doubt"]) {
    byId(`by-${order}`).ariaCurrent = !asked.has("id") && order === orderIn(asked) ? "true" : null;
  }
  byId("member").value = asked.get("id") ?? "";
}

export async function load({ asked }, signal) {
  const page = Math.min(Math.max(Number.parseInt(asked.get("page"), 10) || 1, 1), 1e9);
  const [id, offset] = [asked.get("id"), (page - 1) * PER_PAGE];
  const wanted = id === null ? { count: PER_PAGE, offset, order: orderIn(asked) } : { id };
  report({ stage: "Finding the clusters" });
  const found = await get("clusters", wanted, { signal, report });
  await refresh();

  const { summary, total, clusters } = found;
  const status = id === null ? extentOf(offset, clusters.length, total)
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
  const waiting = collection.writable && unsaved().length;
  const questions = () => element("a", { href: address({ screen: "questions" }) }, "Questions");
  return [
    doubts.length && [`The expected figures may be too high, for ${doubts.join("; ")}. Answers under `, questions(), " would settle it."],
    reading && !reading.chosen && [`There is another reading, in which records that differ only in ${reading.separated_by.join(", ")} are one thing. The first `, questions(), " decide."],
    waiting && [`These clusters do not know of ${counted(waiting, "answer")} yet to be saved under `, questions(), "."],
  ].filter(Boolean);
}

function card({ cluster, size, probability, records: members }) {
  const records = members.map((member) => ({ ...clustered(member.id, member.record), probability: member.probability }));
  const [title] = tallied(records.map((record) => headingOf(record, LONGEST_TITLE))).keys();
  const shown = size > records.length ? `, of which ${number(records.length)} are listed` : "";
  return element("li", { className: "cluster card" },
    element("h3", {}, isolated(title), " ", element("small", {},
      `Cluster ${cluster} · ${counted(size, "record")}${shown} · ${chance(probability)} sure`)),
    comparison(records, { label: `Cluster ${cluster}` }));
}

on(byId("find"), "submit", () => go({ screen: "clusters", ...(byId("member").value && { id: byId("member").value }) }));
