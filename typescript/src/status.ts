import { strictDecoder } from "./text.js";

export type State = "running" | "waiting" | "completed" | "failed" | "cancelled";

/** An instance at one moment. */
export interface Status {
  state: State;
  /** When it next runs by itself, in ms since the epoch. Show it, but do not schedule by it. */
  wakeAt?: number;
  /** The names of the events that it waits for. */
  waitingFor: string[];
  /** What the workflow returned, which may be empty. */
  output?: Uint8Array;
  /** Why it failed or is held. */
  error?: string;
  /** How many steps, sleeps and waits have been recorded. */
  positions: number;
  /** It has met a fault in its code, and waits for that to be mended. */
  isHeld: boolean;
}

const STATES = ["running", "waiting", "completed", "failed", "cancelled"] as const;

/** Reads a status frame (S1 to S10), and throws if it is malformed. */
export function decodeStatus(frame: Uint8Array): Status {
  const reader = new FrameReader(frame);
  const name = reader.text();
  const state = STATES.find((known) => known === name);
  if (!state) throw new RangeError("no such state");
  const wakeAt = reader.number();
  const waitingFor = reader.text().split("\n").filter(Boolean);
  const output = reader.optionalBytes();
  const error = reader.text();
  return {
    state,
    ...(wakeAt !== 0 && { wakeAt }),
    waitingFor,
    ...(output && { output }),
    ...(error && { error }),
    positions: reader.number(),
    isHeld: (state === "waiting" || state === "cancelled") && error.startsWith("held: "),
  };
}

export function decodeProgress(frame: Uint8Array): Uint8Array | undefined {
  return new FrameReader(frame).optionalBytes();
}

class FrameReader {
  readonly #view: DataView;
  #offset = 0;

  constructor(frame: Uint8Array) {
    this.#view = new DataView(frame.buffer, frame.byteOffset, frame.byteLength);
  }

  number(): number {
    return Number(this.#view.getBigUint64(this.#skip(8)));
  }

  text(): string {
    return strictDecoder.decode(this.#bytes());
  }

  optionalBytes(): Uint8Array | undefined {
    const [flag, bytes] = [this.number(), this.#bytes()];
    return flag === 1 ? bytes.slice() : undefined;
  }

  #bytes(): Uint8Array {
    const length = this.#view.getUint32(this.#skip(4));
    return new Uint8Array(this.#view.buffer, this.#view.byteOffset + this.#skip(length), length);
  }

  /** Moves past a field, and returns where it began. */
  #skip(length: number): number {
    this.#offset += length;
    if (this.#offset > this.#view.byteLength) throw new RangeError("the frame ends early");
    return this.#offset - length;
  }
}
