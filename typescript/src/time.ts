/** A longer timer would fire at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Runs `task` with a signal that aborts when `outer` does, or after `ms`. */
export async function withTimeout<T>(
  ms: number,
  outer: AbortSignal | undefined,
  task: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), Math.min(ms, LONGEST_TIMER_MS));
  try {
    return await task(outer ? AbortSignal.any([outer, timeout.signal]) : timeout.signal);
  } finally {
    clearTimeout(timer);
  }
}

/** Resolves after `ms`, or as soon as `signal` aborts. */
export async function sleep(ms: number, signal: AbortSignal | undefined): Promise<void> {
  await withTimeout(ms, signal, async (over) => {
    if (!over.aborted) await new Promise((resolve) => over.addEventListener("abort", resolve));
  });
}
