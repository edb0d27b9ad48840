export const MAX_BODY_BYTES = 16 * 1024 * 1024;

/** Makes a client's calls. The default one uses `fetch`. */
export interface Transport {
  /**
   * Resolves to the instance's answer, whatever its status, or rejects with a `CallError`.
   * It must give up when the call's signal aborts.
   */
  call(call: Call): Promise<Answer>;
}

export interface Call {
  className: string;
  id: string;
  method: "GET" | "POST";
  /** From the leading slash, with any query. */
  path: string;
  body: Uint8Array<ArrayBuffer>;
  /** False for an event without a key, which must not be sent again if it may have arrived. */
  repeatable: boolean;
  signal?: AbortSignal | undefined;
}

export interface Answer {
  status: number;
  body: Uint8Array;
  /** A 429 or 503 with `Retry-After`: nothing ran, and a later call may succeed. */
  busy?: boolean;
}

export type CallErrorKind = "invalid-address" | "reentrant" | "too-large" | "timeout" | "failed";

/** Why a call got no answer. It becomes the `cause` of a `WorkflowError`. */
export class CallError extends Error {
  override readonly name = "CallError";
  /** No attempt can have reached the instance. */
  undelivered: boolean;
  /** Time will not mend it, so a wait ends at once. */
  readonly permanent: boolean;

  constructor(
    readonly kind: CallErrorKind,
    readonly detail = "",
    options: { undelivered?: boolean; permanent?: boolean; cause?: unknown } = {},
  ) {
    super(detail || kind, options);
    this.undelivered = options.undelivered ?? (kind === "invalid-address" || kind === "reentrant");
    this.permanent = options.permanent ?? (kind !== "timeout" && kind !== "failed");
  }
}
