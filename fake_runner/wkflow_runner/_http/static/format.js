// Times, durations and users' data as text.

const MAX_NAME_CHARACTERS = 300;
const LAST_DATE_MS = Date.UTC(10_000, 0, 1) - 1;
const UNITS = [["d", 86_400_000], ["h", 3_600_000], ["min", 60_000], ["s", 1000], ["ms", 1]];

export const isNever = (ms) => ms == null || ms > LAST_DATE_MS;

export function time(ms) {
  if (isNever(ms)) return "the end of time";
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

// As Python makes a UUID of 32 random hex digits: it sets the bits of the version and the variant.
export const uuid4 = (hex) =>
  hex.replace(/(.{8})(.{4}).(.{3})(.)(.{3})/, (_, a, b, c, d, e) => `${a}-${b}-4${c}-${"89ab"[parseInt(d, 16) % 4]}${e}-`);

export const number = (n) => n.toLocaleString("en");
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

// Characters that would hide, or reorder their neighbours, are written as escapes.
export const text = (value) =>
  value.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}\u200b\u2060\ufeff]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);

// Both ends are kept, because the cause of an error is often at its end.
export const shortened = (value, length) =>
  value.length > length ? `${value.slice(0, length / 2)} … ${value.slice(-length / 2)}` : value;

export const name = (value) => text(shortened(value, MAX_NAME_CHARACTERS));
export const quoted = (value) => `“${name(value)}”`;

// A value in one of a history's three forms.
export function data(value) {
  if ("json" in value) return value.json.replace(/\\(?:u(?!00[01])(\w{4})|.)/g, unescaped);
  return "text" in value ? value.text : `base64 ${value.base64}`;
}

// The server writes JSON in ASCII, and people would rather read "Zoë" than "Zo\u00eb".
const unescaped = (escape, hex) => (hex ? String.fromCharCode(parseInt(hex, 16)) : escape);
