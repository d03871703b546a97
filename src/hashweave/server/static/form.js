// The search form. It is read and written as the parameters of an address: text, with.COLUMN,
// where and k; and for a picture its key, its file's name and its column, as picture, file, image.
import { changes, collection, columnsOf, imageColumns } from "./collection.js";
import { byId, element, fill } from "./dom.js";
import { imageOf } from "./thumbnails.js";
import { uploadOf } from "./uploads.js";
import { number } from "./wording.js";

export const FIELD = "with.";
export const PICTURE = ["picture", "file", "image"];
export const events = new EventTarget();

const INVITATION = "Choose, drop or paste a picture";

const fields = new Map();
const narrow = matchMedia("(max-width: 760px)");
let picture = [];

export const valuesIn = (asked) =>
  [...asked].filter(([key]) => key.startsWith(FIELD)).map(([key, value]) => [key.slice(FIELD.length), value]);

const inputs = () => [
  ["text", byId("text")],
  ...[...fields].map(([column, { input }]) => [FIELD + column, input]),
  ["where", byId("where")],
  ["k", byId("k")],
];

export function read() {
  const typed = inputs().filter(([, { value, defaultValue }]) => value.trim() && value !== defaultValue);
  return new URLSearchParams([...typed.map(([key, { value }]) => [key, value]), ...picture]);
}

export function write(asked) {
  for (const [column] of valuesIn(asked)) fieldOf(column);
  for (const [key, input] of inputs()) {
    const value = asked.get(key) ?? input.defaultValue;
    if (input.value !== value) input.value = value;
  }
  picture = [...asked].filter(([key]) => PICTURE.includes(key));
  showFields();
  showPicture();
}

// On a phone, open fields would lie between the form and its hits.
export function foldIfNarrow() {
  if (narrow.matches) byId("by-field").open = false;
}

function fieldOf(column) {
  if (!fields.has(column)) {
    const input = element("input", { dir: "auto", enterKeyHint: "search" });
    const kind = element("small");
    fields.set(column, { input, kind, label: element("label", {}, element("span", {}, column, " ", kind), input) });
  }
  return fields.get(column);
}

// A field outlasts its source for as long as it has text. Those that stay are not made anew.
function showFields() {
  const offered = columnsOf(({ takes }) => takes).filter((column) => !imageColumns().includes(column));
  const filled = [...fields.keys()].filter((column) => fields.get(column).input.value);
  const labels = [...new Set([...offered, ...filled])].map((column) => {
    const { kind, label } = fieldOf(column);
    const source = collection.sources.find(({ columns }) => columns.includes(column));
    kind.textContent = source?.kind ?? "not a source";
    return label;
  });
  const shown = byId("fields").children;
  if (labels.length !== shown.length || labels.some((label, place) => label !== shown[place])) {
    const focused = document.activeElement;
    fill(byId("fields"), labels);
    focused.focus({ preventScroll: true });
  }
  byId("by-field").hidden = !labels.length;
  showCount();
}

function showCount() {
  const [filled, all] = [valuesIn(read()).length, byId("fields").children.length];
  byId("filled").textContent = filled ? `${number(filled)} of ${number(all)} filled` : "";
}

function uploadField(column) {
  const input = element("input", { type: "file", accept: "image/*", className: "unseen" });
  input.onchange = () => {
    offer(input.files[0], column);
    input.value = "";
  };
  const label = element("label", { className: "upload" },
    element("span", {}, column, " ", element("small", {}, "picture")),
    input,
    element("span", { className: "drop" }, element("span", {}, INVITATION)),
  );
  label.dataset.column = column;
  return label;
}

async function showPicture() {
  const shown = picture;
  const { picture: key, image: column } = Object.fromEntries(shown);
  const file = await uploadOf(key);
  if (shown !== picture) return;
  for (const label of byId("uploads").children) {
    label.querySelector("img")?.remove();
    if (file && label.dataset.column === column) label.lastChild.prepend(imageOf(file, file.name));
  }
}

export function showSending(column) {
  for (const label of byId("uploads").children) {
    label.querySelector(".drop span").textContent = label.dataset.column === column ? "Sending the picture…" : INVITATION;
  }
}

function offer(file, column = imageColumns()[0]) {
  if (file && !byId("search").hidden) events.dispatchEvent(new CustomEvent("picture", { detail: { file, column } }));
}

function filterExample() {
  const { name, kind } = collection.columns.find((column) => column.kind === "number")
    ?? collection.columns.find((column) => column.kind !== "image")
    ?? { name: collection.id_column ?? "id" };
  const quoted = /^[a-z_]\w*$/i.test(name) ? name : `"${name.replaceAll('"', '""')}"`;
  return kind === "number" ? `${quoted} < 100` : `${quoted} LIKE 'a%'`;
}

changes.addEventListener("change", () => {
  const hasWords = !collection.sources.length || collection.sources.some(({ takes }) => takes !== "image");
  byId("text").placeholder = hasWords ? "Search in any words" : "Pictures only";
  byId("text").disabled = !hasWords && !byId("text").value;
  byId("where").placeholder = `SQL, such as ${filterExample()}`;
  byId("k").max = collection.limits.k;
  const shown = new Map([...byId("uploads").children].map((label) => [label.dataset.column, label]));
  if (String([...shown.keys()]) !== String(imageColumns())) {
    fill(byId("uploads"), imageColumns().map((column) => shown.get(column) ?? uploadField(column)));
  }
  showFields();
});

const hasFiles = (event) => event.dataTransfer.types.includes("Files");
document.addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
document.addEventListener("drop", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  offer(event.dataTransfer.files[0], event.target.closest(".upload")?.dataset.column);
});
// Cells copied from a spreadsheet come with a picture of themselves, and are meant as text.
document.addEventListener("paste", ({ clipboardData, target }) => {
  if (!(target.matches?.("input:not([type=file])") && clipboardData.getData("text"))) offer(clipboardData.files[0]);
});
byId("search").addEventListener("input", showCount);
byId("skip").onclick = () => byId("output").focus();
narrow.onchange = () => { byId("by-field").open ||= !narrow.matches; };
narrow.onchange();
