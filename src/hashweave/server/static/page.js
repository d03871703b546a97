// The search page. A search is kept in the address, so that Back and bookmarks work.
import { byId, element } from "./dom.js";
import { imageOf, showHits } from "./hits.js";

const FIELD = "with.";
const fields = new Map();
let sources = [];
let imageColumns = [];
let upload = null;
let newest = 0;

async function call(path, options = {}) {
  const token = sessionStorage.getItem("token");
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    byId("login").hidden = false;
    byId("token").focus();
    throw new Error(token ? "That is not the server's token." : "");
  }
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(detail ?? `The server answered with status ${response.status}.`);
}

const post = (path, body) =>
  call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

// Whole numbers beyond 2^53 would lose digits as numbers, so they stay as they were written.
const parsed = async (response) => JSON.parse(await response.text(), (key, value, context) =>
  (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER ? context?.source ?? value : value));

function complain(message) {
  byId("problem").textContent = message;
  byId("problem").hidden = !message;
}

function showCollection(info) {
  sources = info.sources.map((source, place) => ({ ...source, place }));
  imageColumns = [...new Set(sources.filter(({ takes }) => takes === "image").flatMap(({ columns }) => columns))];
  document.title = `${info.name} · hashweave`;
  byId("name").textContent = info.name;
  byId("summary").textContent = `${info.records.toLocaleString("en")} records · ${info.bits}-bit codes`;
  byId("k").max = info.limits.k;
  fields.clear();
  byId("sources").replaceChildren(...sources
    .flatMap((source) => source.columns.map((column) => ({ ...source, column })))
    .filter((field, place, all) => field.takes && place === all.findIndex(({ column }) => column === field.column))
    .map((source) => (imageColumns.includes(source.column) ? imageField(source) : textField(source))));
}

const caption = ({ column, kind }) => element("span", {}, column, " ", element("small", {}, kind));

function textField(source) {
  const input = element("input", { autocomplete: "off", oninput: () => { byId("text").value = ""; } });
  fields.set(source.column, input);
  return element("label", {}, caption(source), input);
}

function imageField(source) {
  const input = element("input", { type: "file", accept: "image/*" });
  const zone = element("span", { className: "drop" }, element("span", {}, "Choose, drop or paste a picture"));
  input.onchange = () => {
    searchByImage(input.files[0], source.column);
    input.value = "";
  };
  zone.dataset.column = source.column;
  return element("label", { className: "upload" }, caption(source), input, zone);
}

function searchByImage(file, column = imageColumns[0]) {
  if (!file || column === undefined) return;
  upload = { file, column };
  go({ ...fieldValues(), image: column });
}

function fieldValues() {
  const filled = [...fields].filter(([, input]) => input.value.trim());
  return Object.fromEntries(filled.map(([column, input]) => [FIELD + column, input.value]));
}

const current = () => new URLSearchParams(location.hash.slice(1));

function go(query) {
  const where = byId("where").value.trim();
  const hash = `#${new URLSearchParams({ ...query, ...(where && { where }), k: byId("k").value })}`;
  if (hash !== location.hash) history.pushState(null, "", hash);
  run();
}

function fillForms(asked) {
  byId("text").value = asked.get("text") ?? "";
  byId("where").value = asked.get("where") ?? "";
  byId("k").value = asked.get("k") ?? byId("k").defaultValue;
  for (const [column, input] of fields) input.value = asked.get(FIELD + column) ?? "";
  for (const zone of document.querySelectorAll(".drop")) {
    zone.querySelector("img")?.remove();
    if (asked.has("image") && zone.dataset.column === upload?.column) {
      zone.prepend(imageOf(upload.file, "The picture to search by"));
    }
  }
}

// The words that describe a search, and its pending answer; or nothing, if nothing is asked.
function send(asked) {
  const options = { k: Number(byId("k").value), where: asked.get("where"), explain: true };
  const values = [...asked]
    .filter(([key]) => key.startsWith(FIELD))
    .map(([key, value]) => [key.slice(FIELD.length), value]);
  const query = Object.fromEntries(values);
  const words = values.map(([column, value]) => `${column} “${value}”`);
  if (asked.has("like")) {
    return [`like ${asked.get("like")}`, post("similar", { id: asked.get("like"), ...options })];
  }
  if (asked.get("text")) {
    return [`for “${asked.get("text")}”`, post("search", { query: asked.get("text"), ...options })];
  }
  if (asked.has("image") && upload) {
    const body = new FormData();
    body.append("image", upload.file);
    body.append("request", JSON.stringify({ query, column: upload.column, ...options }));
    return [`for ${[upload.file.name, ...words].join(", ")}`, call("search/image", { method: "POST", body })];
  }
  return values.length ? [`for ${words.join(", ")}`, post("search", { query, ...options })] : [];
}

async function run() {
  const turn = ++newest;
  fillForms(current());
  const [subject, answer] = send(current());
  let hits = [];
  let status = `Type some words${imageColumns.length ? ", give a picture" : ""} or fill in a source.`;
  let problem = "";
  byId("hits").ariaBusy = "true";
  try {
    if (answer) {
      const found = await parsed(await answer);
      hits = found.hits;
      problem = found.notes?.join(" ") ?? "";
      status = `${hits.length || "No"} hit${hits.length === 1 ? "" : "s"} ${subject}`;
    }
  } catch (error) {
    [status, problem] = ["", error.message];
  }
  // A slow answer must not replace that of a later search.
  if (turn !== newest) return;
  complain(problem);
  byId("status").textContent = status;
  showHits(hits, { sources, imageColumn: imageColumns[0], thumbnail, moreLike: (like) => go({ like }) });
  byId("hits").ariaBusy = "false";
  scrollTo(0, 0);
}

const thumbnail = async (id) =>
  (await call(`thumbnail?${new URLSearchParams({ id, column: imageColumns[0] })}`)).blob();

async function start() {
  try {
    showCollection(await parsed(await call("info")));
    byId("login").hidden = true;
    await run();
  } catch (error) {
    complain(error.message);
  }
}

function on(target, type, handle) {
  target.addEventListener(type, (event) => {
    event.preventDefault();
    handle(event);
  });
}

on(byId("words"), "submit", () => go({ text: byId("text").value.trim() }));
on(byId("fields"), "submit", () => {
  const asked = current();
  const text = byId("text").value.trim();
  const values = { ...fieldValues(), ...(asked.has("image") && { image: asked.get("image") }) };
  if (Object.keys(values).length) go(values);
  else go(!text && asked.has("like") ? { like: asked.get("like") } : { text });
});
on(byId("fields"), "reset", () => {
  byId("where").value = "";
  go({});
});
on(byId("login"), "submit", () => {
  sessionStorage.setItem("token", byId("token").value);
  start();
});
on(document, "dragover", () => {});
on(document, "drop", (event) =>
  searchByImage(event.dataTransfer.files[0], event.target.closest(".drop")?.dataset.column));
document.addEventListener("paste", (event) => searchByImage(event.clipboardData.files[0]));
addEventListener("popstate", run);
start();
