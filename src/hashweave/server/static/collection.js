// What the server says of its collection, kept up to date.
import { get } from "./api.js";

export const collection = {};
export const changes = new EventTarget();

let newest = 0;

export async function refresh() {
  const turn = ++newest;
  const info = await get("info");
  if (turn !== newest && collection.name) return;
  const hasChanged = ["name", "revision", "writable"].some((key) => info[key] !== collection[key]);
  Object.assign(collection, info);
  if (hasChanged) changes.dispatchEvent(new Event("change"));
}

export function columnsOf(isWanted) {
  return [...new Set(collection.sources.filter(isWanted).flatMap(({ columns }) => columns))];
}

export const imageColumns = () => columnsOf(({ takes }) => takes === "image");
