import type { Status } from "./status.js";
import { bodyText, lossyDecoder, truncate } from "./text.js";
import { type Answer, CallError } from "./transport.js";

/** There will never be a fifth kind, so a `switch` can be exhaustive. */
export type WorkflowErrorKind = "unknown" | "finished" | "refused" | "call";

/** Why an operation failed. */
export class WorkflowError extends Error {
  override readonly name = "WorkflowError";
  /** The answer's status for kind `refused`, and otherwise 0. */
  readonly status: number;
  /** No attempt can have arrived, so even an event is safe to send again. Only for kind `call`. */
  readonly undelivered: boolean;
  /** @internal A wait polls on after it (W3). */
  readonly transient: boolean;

  constructor(
    readonly kind: WorkflowErrorKind,
    message: string,
    options: { status?: number; busy?: boolean | undefined; cause?: unknown } = {},
  ) {
    super(message, options);
    const { status = 0, busy = false, cause } = options;
    this.status = status;
    this.undelivered = cause instanceof CallError && cause.undelivered;
    this.transient = cause instanceof CallError ? !cause.permanent : busy;
  }
}

/** A wait reached its deadline. The instance is not affected. */
export class WaitTimeoutError extends Error {
  override readonly name = "WaitTimeoutError";

  constructor(readonly lastStatus: Status) {
    const state = lastStatus.isHeld ? lastStatus.error : `still ${lastStatus.state}`;
    super(`the wait for the workflow instance timed out; it is ${state}`);
  }
}

/** There is no result, because the workflow failed or was cancelled. */
export class WorkflowFailedError extends Error {
  override readonly name = "WorkflowFailedError";

  constructor(readonly lastStatus: Status) {
    const { state, error = "no reason given" } = lastStatus;
    super(state === "cancelled" ? "the workflow was cancelled" : `the workflow failed: ${error}`);
  }
}

export function refused(status: number, text: string, busy?: boolean): WorkflowError {
  return new WorkflowError("refused", `refused (${status}): ${text}`, { status, busy });
}

/** The error for an answer that is not a 200. `extension` names a route that WasmKeep lacks (X6). */
export function answerError({ status, body, busy }: Answer, extension?: string): WorkflowError {
  const says = (text: string) => lossyDecoder.decode(body) === text;
  if (status === 404 && (!extension || says("no such workflow instance\n"))) {
    return new WorkflowError("unknown", "no such workflow instance");
  }
  if (status === 404 && says("not a workflow path\n")) {
    return refused(404, `the class does not support ${extension}`);
  }
  if (status === 409) return new WorkflowError("finished", "the workflow instance has finished");
  return refused(status, bodyText(body), busy);
}

/** The error for a call that got no answer (E5, E7). */
export function callError(className: string, id: string, thrown: unknown): WorkflowError {
  const cause =
    thrown instanceof CallError ? thrown : new CallError("failed", `${thrown}`, { cause: thrown });
  const printable = truncate(`${className}/${id}`, 321).replace(/\p{Cc}|\p{Cs}/gu, "\uFFFD");
  const shown = truncate(printable, 321);
  const messages = {
    "invalid-address": `invalid address ${shown}: ${cause.detail}`,
    reentrant: `call to ${shown} would re-enter an actor already in this call chain`,
    "too-large": `call to ${shown}: body too large`,
    timeout: `call to ${shown} timed out`,
    failed: `call to ${shown} failed: ${cause.detail}`,
  };
  return new WorkflowError("call", messages[cause.kind], { cause });
}
