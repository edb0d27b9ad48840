// Times, durations and users' data as text.

const MAX_CHARACTERS = 2000;
const LAST_DATE_MS = Date.UTC(9999, 11, 31);
const UNITS = [["d", 86_400_000], ["h", 3_600_000], ["min", 60_000], ["s", 1000], ["ms", 1]];

export function time(ms) {
  if (ms > LAST_DATE_MS) return "after the year 9999";
  return `${new Date(ms).toISOString().slice(0, 19).replace("T", " ")} UTC`;
}

// The largest unit that fits, and the next one.
export function duration(ms) {
  if (ms > LAST_DATE_MS / 2) return "millennia";
  const first = UNITS.findIndex(([, size]) => ms >= size);
  if (first < 0) return "0 ms";
  const parts = [];
  for (const [unit, size] of UNITS.slice(first, first + 2)) {
    if (ms >= size) parts.push(`${Math.floor(ms / size)} ${unit}`);
    ms %= size;
  }
  return parts.join(" ");
}

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

// Characters that would hide, or reorder their neighbours, are written as escapes.
export function text(value) {
  const start = value
    .slice(0, MAX_CHARACTERS)
    .replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);
  const rest = value.length - MAX_CHARACTERS;
  return rest > 0 ? `${start}… and ${count(rest, "more character")}` : start;
}

// A value in one of a history's three forms.
export function data(value) {
  if ("json" in value) return text(JSON.stringify(value.json));
  return "text" in value ? text(value.text) : `base64 ${text(value.base64)}`;
}
