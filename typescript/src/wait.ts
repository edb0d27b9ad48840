import { WaitTimeoutError, WorkflowError } from "./errors.js";
import type { Status } from "./status.js";
import { sleep, withTimeout } from "./time.js";

const LONGEST_PAUSE_MS = 1000;
/** Too little time for another poll. */
const LAST_STRETCH_MS = 20;

/** Polls until `isReached`, and outlasts the errors that time may mend (W1 to W3). */
export async function pollUntil(
  poll: (signal: AbortSignal | undefined) => Promise<Status>,
  isReached: (status: Status) => boolean,
  timeoutMs: number,
  signal: AbortSignal | undefined,
): Promise<Status> {
  if (!(timeoutMs >= 0)) throw new RangeError(`timeoutMs must be 0 or more, not ${timeoutMs}`);
  const deadline = performance.now() + timeoutMs;
  const left = () => Math.max(deadline - performance.now(), 0);
  let lastStatus: Status | undefined;
  let lastError: WorkflowError | undefined;

  for (let pause = 1; ; pause = Math.min(pause * 1.5, LONGEST_PAUSE_MS)) {
    try {
      lastStatus = await (timeoutMs > 0 ? withTimeout(left(), signal, poll) : poll(signal));
      if (isReached(lastStatus)) return lastStatus;
    } catch (error) {
      if (!(error instanceof WorkflowError && error.transient)) throw error;
      // A poll that the deadline cut short says less than an earlier error.
      if (left() > LAST_STRETCH_MS || !lastError) lastError = error;
    }
    const isLast = left() <= LAST_STRETCH_MS;
    await sleep(isLast ? Math.ceil(left()) : Math.min(pause, left() / 2), signal);
    signal?.throwIfAborted();
    if (isLast) throw lastStatus ? new WaitTimeoutError(lastStatus) : lastError;
  }
}
