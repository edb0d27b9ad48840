import { bodyText, lossyDecoder, truncate } from "./text.js";
import { type Answer, CallError, MAX_BODY_BYTES } from "./transport.js";

/** What one HTTP request came to, and which calls may then be made again (H7). */
export interface Attempt {
  outcome: Answer | CallError;
  retry?: "always" | "if repeatable" | false;
  retryAfterMs?: number | undefined;
}

const KINDS = ["invalid-address", "reentrant", "too-large", "timeout"] as const;

// What the status of a response that is not the instance's, such as a proxy's, tells (E9, H7).
const NOT_PASSED_ON = [400, 401, 403, 404, 405, 413, 414, 431];
const MAY_MEND = [429, 502, 503, 504];

/** Tells the instance's answer from a call error and from a stranger's page (H2 to H5). */
export async function readResponse(response: Response, token: string): Promise<Attempt> {
  const body = await readBody(response);
  if (!body) return { outcome: new CallError("too-large") };
  const { status } = response;
  const header = (name: string) => response.headers.get(name)?.trim();
  const seconds = header("retry-after") ?? "";
  const retryAfterMs = /^\d+$/.test(seconds) ? Number(seconds) * 1000 : undefined;

  const callError = header("wkflow-call-error");
  if (callError !== undefined) {
    const kind = KINDS.find((known) => known === callError) ?? "failed";
    const outcome = new CallError(kind, lossyDecoder.decode(body));
    return { outcome, retry: !outcome.permanent && "if repeatable", retryAfterMs };
  }
  if (header("wkflow-relayed") === "1") {
    const busy = (status === 429 || status === 503) && retryAfterMs !== undefined;
    return { outcome: { status, body, busy }, retry: busy && "always", retryAfterMs };
  }
  // An error page may quote the request.
  const text = token ? bodyText(body).replaceAll(token, "*".repeat(token.length)) : bodyText(body);
  const outcome = new CallError("failed", `HTTP ${status}: ${truncate(text, 200)}`, {
    undelivered: NOT_PASSED_ON.includes(status),
    permanent: !MAY_MEND.includes(status),
  });
  return { outcome, retry: !outcome.permanent && "if repeatable", retryAfterMs };
}

/** The whole body, or nothing if it is past the limit. */
async function readBody({ body, headers }: Response): Promise<Uint8Array | undefined> {
  if (Number(headers.get("content-length")) > MAX_BODY_BYTES) return void (await body?.cancel());
  const chunks = [];
  let length = 0;
  for await (const chunk of body ?? []) {
    length += chunk.length;
    if (length > MAX_BODY_BYTES) return undefined;
    chunks.push(chunk);
  }
  return new Uint8Array(await new Blob(chunks).arrayBuffer());
}

export function networkFailure(error: unknown): Attempt {
  // `fetch` says only "fetch failed". Where a name has several addresses, each has its error.
  const cause = (error as Error | undefined)?.cause ?? error;
  const causes: unknown[] = cause instanceof AggregateError ? cause.errors : [cause];
  const undelivered = causes.length > 0 && causes.every(isFailureToConnect);
  const detail = `${undelivered ? "could not connect" : "connection broke"}: ${causes.join("; ")}`;
  const outcome = new CallError("failed", detail, { undelivered, cause: error });
  return { outcome, retry: undelivered ? "always" : "if repeatable" };
}

/** True only for errors known to come before a request. After any other, it may have arrived. */
function isFailureToConnect(error: unknown): boolean {
  const { syscall, code = "", message = "" } = (error ?? {}) as Record<string, string | undefined>;
  return (
    syscall === "connect" ||
    syscall === "getaddrinfo" ||
    /^(?!ERR_SSL).*CERT|^UNABLE_TO_VERIFY|WRONG_VERSION_NUMBER|CONNECT_TIMEOUT/.test(code) ||
    /^bad port$|before secure TLS connection/.test(message)
  );
}
