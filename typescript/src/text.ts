const encoder = new TextEncoder();

// Without `ignoreBOM`, a decoder drops a byte-order mark, which is an ordinary character here.
export const strictDecoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
export const lossyDecoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** Returns bytes of its own, and refuses what an encoder would change without a word. */
export function toBytes(value: string | Uint8Array, what: string): Uint8Array<ArrayBuffer> {
  if (ArrayBuffer.isView(value)) {
    return new Uint8Array(value.buffer, value.byteOffset, value.byteLength).slice();
  }
  if (typeof value !== "string") throw new TypeError(`the ${what} must be a string or bytes`);
  if (!value.isWellFormed()) throw new TypeError(`the ${what} holds a lone surrogate`);
  return encoder.encode(value);
}

export function toHex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** A body as a message shows it (E6). `trim` would take U+FEFF and leave U+0085. */
export function bodyText(body: Uint8Array): string {
  return lossyDecoder.decode(body).replace(/^\p{space}+|(?<!\p{space})\p{space}+$/gu, "");
}

/** The longest start of `text` that fits in `maxBytes` of UTF-8. */
export function truncate(text: string, maxBytes: number): string {
  return text.slice(0, encoder.encodeInto(text, new Uint8Array(maxBytes)).read);
}
