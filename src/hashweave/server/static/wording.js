// Numbers and values as people read them.
export const number = (value) => value.toLocaleString("en");

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const megabytes = (bytes) => `${number(Math.ceil(bytes / 1e5) / 10)} MB`;

export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

// An estimate is never rounded up to a certainty.
export const chance = (probability) => (probability > 0.99 ? "over 99%" : percent(probability).replace("<", "under "));

// For a shell.
export const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export const isVector = (value) => Array.isArray(value) && value.length > 8 && typeof value[0] === "number";

export const inFull = (value) => [value ?? ""].flat().join(", ");

export const spelled = (value) => (isVector(value) ? counted(value.length, "number") : inFull(value));

// It ends with a whole word, if one ends nearby.
export function shortened(text, most) {
  const letters = [...text.slice(0, 2 * most + 1)];
  if (letters.length <= most) return text;
  return `${letters.slice(0, most).join("").replace(/\s+\S{0,15}$/, "")}…`;
}
