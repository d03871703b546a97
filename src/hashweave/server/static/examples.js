// A route's example as a command for curl, and its answer as JSON.
import { quoted } from "./wording.js";

const WIDTH = 60;

// What fits on a line stays on one.
function laidOut(value, indent = "") {
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  const parts = Object.entries(value).map(([key, inner]) =>
    (Array.isArray(value) ? "" : `${JSON.stringify(key)}: `) + laidOut(inner, `${indent}  `));
  const line = open + parts.join(", ") + close;
  if (indent.length + line.length <= WIDTH && !line.includes("\n")) return line;
  return `${open}\n${parts.map((part) => `${indent}  ${part}`).join(",\n")}\n${indent}${close}`;
}

export const exampleAnswer = (example) => laidOut(example);

function bodyOptions({ examples, properties }) {
  if (examples) return ["-H 'Content-Type: application/json'", `-d ${quoted(laidOut(examples[0], "  "))}`];
  return Object.entries(properties).map(([name, field]) => `-F ${quoted(`${name}=${field.examples?.[0] ?? "@photo.jpg"}`)}`);
}

export function exampleRequest({ path, parameters = [], security }, body, answerType) {
  const url = new URL(`.${path}`, location.href);
  for (const { name, schema } of parameters) {
    if (schema.examples) url.searchParams.set(name, schema.examples[0]);
  }
  return [
    `curl ${quoted(url.href)}`,
    security && '-H "Authorization: Bearer $HASHWEAVE_TOKEN"',
    body && bodyOptions(body),
    answerType === "image/jpeg" && "-o thumbnail.jpg",
  ].flat().filter(Boolean).join(" \\\n  ");
}
