import { type Attempt, networkFailure, readResponse } from "./response.js";
import { sleep, withTimeout } from "./time.js";
import { type Answer, type Call, CallError, type Transport } from "./transport.js";

export interface HttpOptions {
  /** The gateway. The default is `WKFLOW_URL`, or else `http://127.0.0.1:8080`. */
  url?: string | URL | undefined;
  /** The default is `WKFLOW_TOKEN`. An empty one is none. */
  token?: string | undefined;
  /** For a whole operation, retries included. The default is 30,000. */
  timeoutMs?: number | undefined;
  /** How many attempts may follow the first, where a repeat is safe. The default is 2. */
  retries?: number | undefined;
  /** Used in place of the global `fetch`. It must not retry: that could deliver an event twice. */
  fetch?: ((url: string, init: RequestInit) => Promise<Response>) | undefined;
}

const FIRST_BACKOFF_MS = 50;
const LONGEST_BACKOFF_MS = 2000;

/** Calls through a gateway (the H rules). Its fields are private, so that no log shows the token. */
export class HttpTransport implements Transport {
  readonly #base: string;
  readonly #token: string;
  readonly #options: HttpOptions & { timeoutMs: number; retries: number };

  constructor({ url, token, timeoutMs = 30_000, retries = 2, fetch }: HttpOptions) {
    this.#base =
      url === undefined
        ? parseBase(variable("WKFLOW_URL") || "http://127.0.0.1:8080", "WKFLOW_URL")
        : parseBase(`${url}`.trim(), "the URL");
    this.#token = token?.trim() ?? variable("WKFLOW_TOKEN");
    if (/[^!-~]/.test(this.#token)) throw new TypeError("the token must be visible ASCII");
    if (!(timeoutMs > 0)) throw new RangeError(`timeoutMs must be positive, not ${timeoutMs}`);
    if (!(retries >= 0)) throw new RangeError(`retries must be 0 or more, not ${retries}`);
    this.#options = { timeoutMs, retries, fetch };
  }

  call(call: Call): Promise<Answer> {
    const { timeoutMs, retries } = this.#options;
    const deadline = performance.now() + timeoutMs;
    return withTimeout(timeoutMs, call.signal, async (signal) => {
      let undelivered = true; // So far, of every attempt (E9).
      for (let retried = 0; ; retried++) {
        const { outcome, retry, retryAfterMs = 0 } = await this.#attempt(call, signal);
        undelivered &&= outcome instanceof CallError && outcome.undelivered;

        const backoff = Math.min(FIRST_BACKOFF_MS * 2 ** retried, LONGEST_BACKOFF_MS);
        const pause = Math.max((backoff * (1 + Math.random())) / 2, retryAfterMs);
        const isSafe = retry === "always" || (retry === "if repeatable" && call.repeatable);
        if (isSafe && retried < retries && performance.now() + pause < deadline) {
          await sleep(pause, signal);
        } else if (outcome instanceof CallError) {
          throw Object.assign(outcome, { undelivered });
        } else {
          return outcome;
        }
      }
    });
  }

  async #attempt(call: Call, signal: AbortSignal): Promise<Attempt> {
    const { className, id, method, path, body } = call;
    const headers = new Headers(this.#token ? { authorization: `Bearer ${this.#token}` } : {});
    const init: RequestInit = { method, headers, signal, redirect: "manual" };
    init.cache = "no-store"; // Some frameworks cache whatever goes through `fetch`.
    init.credentials = "omit"; // Otherwise a 401 to a stream is a network error.
    if (!call.repeatable) {
      // After a 421, `fetch` sends a request again unless its body is a stream (H8).
      Object.assign(init, { body: new Blob([body]).stream(), duplex: "half" });
      headers.set("content-length", `${body.length}`);
      // Between two timers Node polls its sockets, and so drops idle ones that have been closed.
      await sleep(0, signal).then(() => sleep(0, signal));
    } else if (method === "POST") {
      init.body = body;
    }
    try {
      const url = `${this.#base}/call/${className}/${escapeId(id)}${path}`;
      return await readResponse(await (this.#options.fetch ?? fetch)(url, init), this.#token);
    } catch (error) {
      return signal.aborted ? { outcome: new CallError("timeout") } : networkFailure(error);
    }
  }
}

function variable(name: string): string {
  const { process } = globalThis as { process?: { env: Record<string, string | undefined> } };
  return process?.env[name]?.trim() ?? "";
}

/** Checks a gateway's URL (H1). No error quotes it, since it may hold a password. */
function parseBase(given: string, source: string): string {
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.port === "0") {
    throw new TypeError(`${source} must be an http or https URL, with a port from 1 to 65535`);
  }
  if (url.username || url.password) throw new TypeError(`${source} must not have user info`);
  if (/[?#]/.test(given)) throw new TypeError(`${source} must not have a query or a fragment`);
  return url.href.replace(/\/+$/, "");
}

function escapeId(id: string): string {
  const percent = (character: string) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`;
  return encodeURIComponent(id).replace(/[!'()*]/g, percent);
}
