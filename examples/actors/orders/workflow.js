// A small workflow runner: the client protocol of docs/protocol.md, over WasmKeep's three tables.
// It stands in for WasmKeep's own SDK. It leaves out the limits on a run's time and on crashes, does
// not notice changed code (R12), and its times end at 2^53 (R19).
import random from "wasi:random/random@0.2.12";
import alarms from "wasmkeep:actor/alarms@0.2.0";

import { bodyOf, hasHeader, joined, respond, text, utf8 } from "./http.js";
import { deleteSelf, exec, execDurable, query } from "./sql.js";

const MAX_ATTEMPTS = 5;
const RETENTION_MS = 7 * 86_400_000;
const CUT = "did not finish (trapped or cut)";
const TABLES = [
  `wasmkeep_wf (id INTEGER PRIMARY KEY, status TEXT, run_id TEXT, input BLOB, output BLOB,
    error TEXT, created_at INTEGER, updated_at INTEGER, finished_at INTEGER,
    unfinished_runs INTEGER DEFAULT 0)`,
  `wasmkeep_wf_step (pos INTEGER PRIMARY KEY, name TEXT, kind TEXT, state TEXT, result BLOB,
    error TEXT, attempts INTEGER, next_attempt_at INTEGER, wake_at INTEGER)`,
  `wasmkeep_wf_event (seq INTEGER PRIMARY KEY, name TEXT, payload BLOB, received_at INTEGER,
    consumed_at_pos INTEGER)`,
];

// Fails the workflow, with no retry.
export class Fail extends Error {}

// Ends a run until a time.
class Pause {
  constructor(until) {
    this.until = until;
  }
}

const setAlarm = (at) => alarms.setAlarm(BigInt(Math.min(at, Number.MAX_SAFE_INTEGER)));
const later = (ms) => Math.min(Date.now() + ms, Number.MAX_SAFE_INTEGER);
const hex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");

class Run {
  constructor(runId) {
    this.runId = runId;
    this.position = -1;
    this.rows = query(`SELECT state, result, error, attempts, coalesce(wake_at, next_attempt_at)
      FROM wasmkeep_wf_step ORDER BY pos`);
  }

  // Moves to the next position, and gives its record.
  next() {
    const [state, result, error, attempts, dueAt] = this.rows[++this.position] ?? [];
    return { state, result, error, attempts: attempts ?? 0, dueAt };
  }

  record(write, kind, name, state, { result, error, attempts = 0, retryAt, wakeAt }) {
    const row = [this.position, name, kind, state, result, error, attempts, retryAt, wakeAt];
    write("REPLACE INTO wasmkeep_wf_step VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", ...row);
  }

  step(name, effect) {
    let { state, result, error, attempts, dueAt } = this.next();
    if (state === "done") return JSON.parse(text(result));
    if (attempts < MAX_ATTEMPTS) {
      if (dueAt > Date.now()) throw new Pause(dueAt);
      const retryAt = later(1000 * 2 ** attempts++);
      this.record(exec, "step", name, "pending", { error: CUT, attempts, retryAt });
      try {
        const value = effect(`${this.runId}-${this.position}`);
        result = utf8(JSON.stringify(value));
        this.record(execDurable, "step", name, "done", { result, attempts });
        return value;
      } catch (thrown) {
        error = thrown.message;
      }
      if (attempts < MAX_ATTEMPTS) {
        this.record(execDurable, "step", name, "pending", { error, attempts, retryAt });
        throw new Pause(retryAt);
      }
    }
    this.record(exec, "step", name, "failed", { error, attempts });
    throw new Fail(`step "${name}" failed after ${attempts} attempts: ${error}`);
  }

  sleep(name, ms) {
    const { state, dueAt: wakeAt = later(ms) } = this.next();
    if (!state) this.record(exec, "sleep", name, "pending", { wakeAt });
    if (wakeAt > Date.now()) throw new Pause(wakeAt);
  }

  // Gives the payload, or null after the timeout.
  waitForEvent(name, timeoutMs) {
    const { state, result, dueAt: wakeAt = later(timeoutMs) } = this.next();
    if (state === "done") return result;
    // The second condition finds an event that a run took just before it was cut.
    const [event] = query(
      `SELECT seq, payload FROM wasmkeep_wf_event
      WHERE name = ? AND (consumed_at_pos IS NULL OR consumed_at_pos = ?) ORDER BY seq LIMIT 1`,
      name,
      this.position,
    );
    if (event) {
      exec("UPDATE wasmkeep_wf_event SET consumed_at_pos = ? WHERE seq = ?", this.position, event[0]);
      this.record(exec, "event", name, "done", { result: event[1], wakeAt });
      return event[1];
    }
    if (wakeAt <= Date.now()) {
      this.record(exec, "event", name, "done", { error: "timed out", wakeAt });
      return null;
    }
    if (!state) this.record(exec, "event", name, "pending", { wakeAt });
    throw new Pause(wakeAt);
  }
}

// Here and in `run`, the state is written before the alarm is set. After a crash between the two,
// the old alarm still rings. In the other order, an unfinished instance could sleep for a week.
function finish(status, output, error) {
  execDurable(
    "UPDATE wasmkeep_wf SET status = ?, output = ?, error = ?, updated_at = ?4, finished_at = ?4",
    ...[status, output, error, Date.now()],
  );
  setAlarm(later(RETENTION_MS));
}

function run(workflow) {
  const [row] = query("SELECT run_id, input, finished_at FROM wasmkeep_wf");
  const [runId, input, finishedAt] = row ?? [];
  if (!row || (finishedAt !== null && Date.now() >= finishedAt + RETENTION_MS)) return deleteSelf();
  if (finishedAt !== null) return setAlarm(finishedAt + RETENTION_MS);
  try {
    finish("completed", workflow(new Run(runId), input), null);
  } catch (stop) {
    if (stop instanceof Fail) return finish("failed", null, stop.message);
    if (!(stop instanceof Pause)) throw String(stop.message);
    execDurable("UPDATE wasmkeep_wf SET status = 'waiting', updated_at = ?", Date.now());
    setAlarm(stop.until);
  }
}

function number(size, value) {
  const bytes = new Uint8Array(8);
  new DataView(bytes.buffer).setBigUint64(0, BigInt(value));
  return bytes.subarray(8 - size);
}

function frame(state, wakeAt, names, output, error, positions) {
  const field = (bytes) => [number(4, bytes.length), bytes];
  return joined([
    ...field(utf8(state)),
    number(8, wakeAt ?? 0),
    ...field(utf8(names ?? "")),
    number(8, output ? 1 : 0),
    ...field(output ?? []),
    ...field(utf8(error ?? "")),
    number(8, positions),
  ]);
}

// The fields of the status frame, or undefined for an instance that was never started.
const status = () =>
  query(`SELECT status, coalesce(wake_at, next_attempt_at), CASE kind WHEN 'event' THEN name END,
      output, wasmkeep_wf.error, (SELECT count(*) FROM wasmkeep_wf_step)
    FROM wasmkeep_wf LEFT JOIN wasmkeep_wf_step
      ON status = 'waiting' AND pos = (SELECT max(pos) FROM wasmkeep_wf_step)`)[0];

function eventName(queryString) {
  const digits = /(?:^|&)name=((?:[0-9a-f]{2})*)(?:&|$)/i.exec(queryString)?.[1];
  try {
    return decodeURIComponent(digits.replace(/../g, "%$&"));
  } catch {
    return null;
  }
}

function answer(request) {
  const [path, queryString] = request.pathWithQuery().split("?");
  const route = `${request.method().tag} ${path.replace("/wasmkeep-workflow/v1/", "")}`;
  const known = status();
  const refuse = (code, reason) => (known || deleteSelf(), [code, utf8(`${reason}\n`)]);

  if (!hasHeader(request, "x-wasmkeep-caller")) {
    return refuse(403, "only other actors may use this workflow");
  }
  if (!["post start", "get status", "post event", "post cancel"].includes(route)) {
    return refuse(404, "not a workflow path");
  }
  const name = route === "post event" ? eventName(queryString) : "";
  if (name === null) return refuse(400, "event name missing");
  if (route === "post start" && !known) {
    setAlarm(Date.now());
    execDurable(
      "INSERT INTO wasmkeep_wf VALUES (1, 'running', ?, ?, NULL, NULL, ?3, ?3, NULL, 0)",
      ...[hex(random.getRandomBytes(16n)), bodyOf(request), Date.now()],
    );
    return [200, frame("running", 0, "", null, "", 0)];
  }
  if (!known) return refuse(404, "no such workflow instance");
  const isFinished = !["running", "waiting"].includes(known[0]);
  if (route === "post event") {
    if (isFinished) return refuse(409, "the workflow instance has finished");
    setAlarm(Date.now());
    execDurable(
      "INSERT INTO wasmkeep_wf_event VALUES (NULL, ?, ?, ?, NULL)",
      ...[name, bodyOf(request), Date.now()],
    );
    return [200, new Uint8Array()];
  }
  if (route === "post cancel" && !isFinished) {
    finish("cancelled", null, null);
    return [200, frame(...status())];
  }
  return [200, frame(...known)];
}

// The exports of an actor that runs `workflow(wf, input)`.
export function serveWorkflow(workflow) {
  return {
    onInit: () => TABLES.forEach((table) => exec(`CREATE TABLE IF NOT EXISTS ${table}`)),
    onAlarm: () => run(workflow),
    incomingHandler: {
      handle(request, out) {
        const [code, body] = answer(request);
        request[Symbol.dispose]();
        const type = code === 200 ? "application/octet-stream" : "text/plain";
        respond(out, code, [["content-type", type]], body);
      },
    },
  };
}
