import { answerError, callError, refused, WorkflowFailedError } from "./errors.js";
import { type HttpOptions, HttpTransport } from "./http.js";
import { fromJson, toJson } from "./json.js";
import { decodeProgress, decodeStatus, type Status } from "./status.js";
import { toBytes, toHex, truncate } from "./text.js";
import { type Call, CallError, MAX_BODY_BYTES, type Transport } from "./transport.js";
import { pollUntil } from "./wait.js";

/** The settings of the default transport, or a transport of your own. */
export type ClientOptions = HttpOptions | { transport: Transport };

export interface CallOptions {
  /** Ends the operation, which then rejects with the signal's reason. It may have taken effect. */
  signal?: AbortSignal | undefined;
}

export interface EventOptions extends CallOptions {
  /** 1 to 512 bytes. The instance records each key once, so the event is safe to send again. */
  key?: string | undefined;
}

export interface WaitOptions extends CallOptions {
  /** 60,000 by default. 0 polls once, and `Infinity` leaves it to the signal. */
  timeoutMs?: number | undefined;
}

const STANDARD = "/wasmkeep-workflow/v1";
const EXTENSION = "/wkflow/v1";
const MAX_EVENT_NAME_BYTES = 31_727;
const MAX_KEY_BYTES = 512;

type Request = Pick<Call, "method" | "path"> & Partial<Pick<Call, "body" | "repeatable">>;

/** Addresses the instances of one workflow class. A failed operation is a `WorkflowError`. */
export class Client {
  readonly className: string;
  readonly #transport: Transport;

  constructor(className: string, options: ClientOptions = {}) {
    this.className = className;
    const { transport, ...http }: HttpOptions & { transport?: Transport } = options;
    this.#transport = transport ?? new HttpTransport(http);
  }

  /** Creates an instance. If it exists, this changes nothing and gives its status. */
  async start(id: string, input: string | Uint8Array = "", options?: CallOptions): Promise<Status> {
    const body = toBytes(input, "input");
    return this.#askStatus(id, { method: "POST", path: `${STANDARD}/start`, body }, options);
  }

  async status(id: string, options?: CallOptions): Promise<Status> {
    return this.#askStatus(id, { method: "GET", path: `${STANDARD}/status` }, options);
  }

  /**
   * Records an event, which the instance keeps until it waits for that name. One without a `key`
   * is sent at most once: after an error of kind `call`, send it again only if it is `undelivered`.
   */
  async sendEvent(
    id: string,
    name: string,
    payload: string | Uint8Array = "",
    options?: EventOptions,
  ): Promise<void> {
    const [nameBytes, body] = [toBytes(name, "event name"), toBytes(payload, "payload")];
    this.#check(id, nameBytes.length > MAX_EVENT_NAME_BYTES || body.length > MAX_BODY_BYTES);
    const route = `/event?name=${toHex(nameBytes)}`;
    if (options?.key === undefined) {
      const request = { method: "POST", path: STANDARD + route, body, repeatable: false } as const;
      return void (await this.#send(id, request, options));
    }
    const key = toBytes(options.key, "key");
    if (key.length === 0 || key.length > MAX_KEY_BYTES) {
      throw refused(400, "event key must be 1 to 512 bytes");
    }
    const path = `${EXTENSION}${route}&key=${toHex(key)}`;
    await this.#send(id, { method: "POST", path, body }, options, "events with a key");
  }

  /** Cancels an instance and gives its status. One that has finished keeps its outcome. */
  async cancel(id: string, options?: CallOptions): Promise<Status> {
    return this.#askStatus(id, { method: "POST", path: `${STANDARD}/cancel` }, options);
  }

  /** The latest value that the workflow has set as its progress, if any. */
  async progress(id: string, options?: CallOptions): Promise<Uint8Array | undefined> {
    const path = `${EXTENSION}/progress`;
    const frame = await this.#send(id, { method: "GET", path }, options, "progress");
    return read(frame, decodeProgress, "progress");
  }

  /**
   * Polls until the instance has finished in any way, or waits for `event`. It outlasts outages.
   * At its deadline it rejects with `WaitTimeoutError`, or with the last error if it saw no status.
   */
  async wait(id: string, options: WaitOptions & { event?: string } = {}): Promise<Status> {
    const { event, timeoutMs = 60_000, signal } = options;
    const poll = (limit: AbortSignal | undefined) =>
      this.status(id, { signal: limit }).catch((error: unknown) => {
        signal?.throwIfAborted();
        throw limit?.aborted ? callError(this.className, id, new CallError("timeout")) : error;
      });
    const isReached = ({ state, waitingFor }: Status) =>
      (state !== "running" && state !== "waiting") || waitingFor.some((name) => name === event);
    return pollUntil(poll, isReached, timeoutMs, signal);
  }

  /** Waits for the end, and gives the output or rejects with `WorkflowFailedError`. */
  async result(id: string, options: WaitOptions = {}): Promise<Uint8Array> {
    const status = await this.wait(id, { timeoutMs: options.timeoutMs, signal: options.signal });
    if (status.state !== "completed") throw new WorkflowFailedError(status);
    return status.output ?? new Uint8Array();
  }

  async startJson(id: string, input: unknown, options?: CallOptions): Promise<Status> {
    return this.start(id, toJson(input), options);
  }

  async sendEventJson(id: string, name: string, payload: unknown, options?: EventOptions) {
    await this.sendEvent(id, name, toJson(payload), options);
  }

  /** The progress, parsed as JSON. Nothing checks that it is a `T`. */
  async progressJson<T = unknown>(id: string, options?: CallOptions): Promise<T | undefined> {
    const progress = await this.progress(id, options);
    return progress && fromJson<T>(progress);
  }

  /** The result, parsed as JSON. Nothing checks that it is a `T`. */
  async resultJson<T = unknown>(id: string, options?: WaitOptions): Promise<T> {
    return fromJson(await this.result(id, options));
  }

  async #askStatus(id: string, request: Request, options: CallOptions | undefined) {
    return read(await this.#send(id, request, options), decodeStatus, "status");
  }

  /** Makes one call, and gives the body of its 200. */
  async #send(id: string, request: Request, { signal }: CallOptions = {}, extension?: string) {
    const { className } = this;
    const call = { className, id, body: new Uint8Array(), repeatable: true, signal, ...request };
    this.#check(id, call.body.length > MAX_BODY_BYTES);
    signal?.throwIfAborted();
    const answer = await this.#transport.call(call).catch((error: unknown) => {
      signal?.throwIfAborted();
      throw callError(this.className, id, error);
    });
    if (answer.status !== 200) throw answerError(answer, extension);
    return answer.body;
  }

  /** Refuses what no host would take (A1 to A5). */
  #check(id: string, isTooLarge: boolean): void {
    if (typeof id !== "string") throw new TypeError("the id must be a string");
    const problem = addressProblem(this.className, id);
    const cause = problem
      ? new CallError("invalid-address", `invalid actor address: ${problem}`)
      : isTooLarge && new CallError("too-large", "", { undelivered: true });
    if (cause) throw callError(this.className, id, cause);
  }
}

function addressProblem(className: string, id: string): string | undefined {
  if (!/^[a-z][a-z0-9-]{0,63}$/.test(className)) return "class must match [a-z][a-z0-9-]{0,63}";
  if (id === "" || truncate(id, 256) !== id) return "name must be 1 to 256 bytes";
  if (!id.isWellFormed()) return "name must be UTF-8";
  if (id === "." || id === "..") return "name must not be . or ..";
  if (/[/\p{Cc}]/u.test(id)) return "name must not contain / or control characters";
  return undefined;
}

function read<T>(frame: Uint8Array, decode: (frame: Uint8Array) => T, what: string): T {
  try {
    return decode(frame);
  } catch {
    throw refused(200, `malformed ${what}`);
  }
}
