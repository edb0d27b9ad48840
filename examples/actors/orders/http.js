// Whole requests and responses over wasi:http. QuickJS has no fetch, and no TextEncoder.
import outgoing from "wasi:http/outgoing-handler@0.2.12";
import types from "wasi:http/types@0.2.12";

const { Fields, OutgoingBody, OutgoingRequest, OutgoingResponse, ResponseOutparam } = types;
const READ_BYTES = 65536n;
const WRITE_BYTES = 4096;

export function utf8(string) {
  const binary = unescape(encodeURIComponent(string));
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

// One character outside ASCII, or what is left of one.
const SEQUENCE = /[\xc2-\xdf][\x80-\xbf]?|[\xe0-\xef][\x80-\xbf]{0,2}|[\xf0-\xf4][\x80-\xbf]{0,3}|[\x80-\xff]/g;

// What is not UTF-8 becomes U+FFFD.
export function text(bytes) {
  let binary = "";
  for (let at = 0; at < bytes.length; at += WRITE_BYTES) {
    binary += String.fromCharCode(...bytes.subarray(at, at + WRITE_BYTES));
  }
  return binary.replace(SEQUENCE, (sequence) => {
    try {
      return decodeURIComponent(escape(sequence));
    } catch {
      return "\ufffd";
    }
  });
}

export function joined(parts) {
  const whole = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  parts.reduce((at, part) => (whole.set(part, at), at + part.length), 0);
  return whole;
}

// Drops a handle once `use` has returned.
function within(handle, use) {
  try {
    return use(handle);
  } finally {
    handle[Symbol.dispose]();
  }
}

export const headersOf = (message) =>
  within(message.headers(), (fields) => fields.entries().map(([name, v]) => [name, text(v)]));

export const hasHeader = (message, name) => within(message.headers(), (fields) => fields.has(name));

export function bodyOf(message) {
  return within(message.consume(), (body) =>
    within(body.stream(), (stream) => {
      const chunks = [];
      try {
        for (;;) chunks.push(stream.blockingRead(READ_BYTES));
      } catch (error) {
        if (error.payload?.tag === "closed") return joined(chunks);
        throw new Error("the body broke off");
      }
    }),
  );
}

const fieldsOf = (headers) => Fields.fromList(headers.map(([name, value]) => [name, utf8(value)]));

function write(body, bytes) {
  within(body.write(), (stream) => {
    for (let at = 0; at < bytes.length; at += WRITE_BYTES) {
      stream.blockingWriteAndFlush(bytes.slice(at, at + WRITE_BYTES));
    }
  });
  OutgoingBody.finish(body, null);
}

export function respond(out, status, headers, bytes) {
  const response = new OutgoingResponse(fieldsOf(headers));
  response.setStatusCode(status);
  const body = response.body();
  ResponseOutparam.set(out, { tag: "ok", val: response });
  write(body, bytes);
}

export function fetch(method, url, headers, bytes) {
  const [, scheme, authority, path] = /^(https?):\/\/([^/]+)(.*)$/.exec(url);
  const request = new OutgoingRequest(fieldsOf(headers));
  request.setMethod({ tag: method.toLowerCase() });
  request.setScheme({ tag: scheme.toUpperCase() });
  request.setAuthority(authority);
  request.setPathWithQuery(path || "/");
  const body = request.body();
  return within(outgoing.handle(request, null), (future) => {
    write(body, bytes);
    within(future.subscribe(), (pollable) => pollable.block());
    const { tag, val } = future.get().val;
    if (tag === "err") throw new Error(val.tag);
    return within(val, (response) => ({
      status: response.status(),
      headers: headersOf(response),
      body: bodyOf(response),
    }));
  });
}
