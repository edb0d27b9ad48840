import { strictDecoder } from "./text.js";

/** `JSON.stringify`, but refusing the values that it would turn into `null` or a plain object. */
export function toJson(value: unknown): string {
  const json = JSON.stringify(value, (_, part: unknown) => {
    if (typeof part === "number" && !Number.isFinite(part)) {
      throw new TypeError(`JSON cannot hold ${part}`);
    }
    if (part instanceof Map || part instanceof Set || ArrayBuffer.isView(part)) {
      throw new TypeError(`JSON cannot hold a ${part.constructor.name}`);
    }
    return part;
  });
  if (json === undefined) throw new TypeError(`JSON cannot hold a value of type ${typeof value}`);
  return json;
}

/** `JSON.parse`, but refusing an integer that it would round. */
export function fromJson<T>(body: Uint8Array): T {
  const json = strictDecoder.decode(body) || "null"; // A Python workflow gives `None` as no bytes.
  const longIntegers = json.match(/(?<![\d.])\d{16,}(?![\d.eE])/g) ?? [];
  const unsafe = new Set(longIntegers.map(Number).filter((n) => !Number.isSafeInteger(n)));
  if (unsafe.size === 0) return JSON.parse(json);
  // The digits may be part of a string, so only the parser can tell.
  return JSON.parse(json, (key, part: unknown) => {
    if (typeof part === "number" && unsafe.has(Math.abs(part))) {
      throw new RangeError(`the integer at ${JSON.stringify(key)} is too large for a number`);
    }
    return part;
  });
}
