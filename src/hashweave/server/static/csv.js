// Files for the user, among them answers for `hashweave dedupe --answers` or `--audit`.
import { element } from "./dom.js";

// As in the command's own CSV, an apostrophe goes before what a spreadsheet would run as a formula.
const FORMULA = /^(?:[\t\r\n]|\s*[-+=@＝＋－＠])/;
const NUMBER = /^-\d+$/;
const HEADER = "left_id,right_id,same,left_fingerprint,right_fingerprint\n";
const BYTE_ORDER_MARK = "\ufeff";

const cell = (id) => `"${FORMULA.test(id) && !NUMBER.test(id) ? "'" : ""}${id.replaceAll('"', '""')}"`;

export function download(name, ...parts) {
  const href = URL.createObjectURL(new Blob([BYTE_ORDER_MARK, ...parts], { type: "text/csv" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function downloadAnswers(name, answers) {
  const rows = answers.map(({ left_id, right_id, same, left_fingerprint, right_fingerprint }) =>
    `${[cell(left_id), cell(right_id), same ? "yes" : "no", left_fingerprint, right_fingerprint].join()}\n`);
  download(name, HEADER, ...rows);
}
