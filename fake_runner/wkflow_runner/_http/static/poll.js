// Reading one thing from the runner again and again.

const LONGEST_PAUSE_MS = 5000;
const GIVE_UP_MS = 60_000;

let shortestPauseMs = 1000;

// Each read of a cluster is many calls.
export const slowDown = () => (shortestPauseMs = LONGEST_PAUSE_MS);

// Calls `show` with each result of `read(signal)`, or `fail` with its error. Returns a function
// that reads at once, and drops any read that is under way: its result could be of another view.
export function poll(read, show, fail) {
  let reading = new AbortController();
  let timer;
  let lastTookMs = 0;

  async function refresh() {
    reading.abort();
    clearTimeout(timer);
    const mine = (reading = new AbortController());
    timer = setTimeout(refresh, GIVE_UP_MS);
    const began = performance.now();
    const ifMine = (use) => (outcome) => mine === reading && use(outcome);
    await read(mine.signal).then(ifMine(show), ifMine(fail)).catch(reportError);
    if (mine !== reading) return;

    // What is slow twice running is read less often. One slow read was only a stall.
    const tookMs = performance.now() - began;
    const pause = Math.min(4 * tookMs, 4 * lastTookMs, LONGEST_PAUSE_MS);
    lastTookMs = tookMs;
    clearTimeout(timer);
    timer = setTimeout(() => document.hidden || refresh(), Math.max(shortestPauseMs, pause));
  }
  return refresh;
}
