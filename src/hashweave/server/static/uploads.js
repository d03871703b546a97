// The pictures that were searched by. An address names one by its key, and the browser stores the
// latest few, so that they outlast a reload.
import { freshKey } from "./entries.js";

const MOST_STORED = 10;

const held = new Map();

const settled = (request) => new Promise((resolve, reject) => {
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});

let database;

async function store(mode) {
  database ??= settled(Object.assign(indexedDB.open("hashweave"), {
    onupgradeneeded: ({ target }) => target.result.createObjectStore("pictures"),
  }));
  return (await database).transaction("pictures", mode).objectStore("pictures");
}

async function save(key, file) {
  const pictures = await store("readwrite");
  pictures.put(file, key);
  // Keys begin with the time.
  for (const old of (await settled(pictures.getAllKeys())).slice(0, -MOST_STORED)) pictures.delete(old);
}

// A copy, for the file on disk may change.
export const copyOf = async (file) => new File([await file.arrayBuffer()], file.name, { type: file.type });

// Where the browser stores nothing, a reload says that the picture is gone.
export function keepUpload(file) {
  const key = freshKey();
  held.set(key, file);
  save(key, file).catch(() => {});
  return key;
}

export async function uploadOf(key) {
  if (!key) return undefined;
  if (!held.has(key)) held.set(key, await store("readonly").then((all) => settled(all.get(key))).catch(() => undefined));
  return held.get(key);
}
