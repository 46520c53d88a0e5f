// State that comes from the service. An answer goes only to the object that asked for it, and only
// if that object has not asked again since.

import { Failure } from "./api.js";
import { redraw } from "./dom.js";

const RETRY_MILLISECONDS = 1500;

export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

// Anything but a failed call is a fault of the console's own.
export function asFailure(error) {
  if (error instanceof Failure) return error;
  if (error.name !== "AbortError") reportError(error);
  return new Failure("Something went wrong in this page. Load it again.");
}

// Repeats a read through a lost connection or a restart.
export async function persist(read, signal, onTrouble = () => {}) {
  for (;;) {
    signal?.throwIfAborted();
    try {
      return await read();
    } catch (error) {
      if (!error.passing) throw error;
      onTrouble(error);
      redraw();
      await sleep(RETRY_MILLISECONDS);
    }
  }
}

// One value that is read, and read again.
export class Remote {
  data = undefined;
  error = null;
  loading = false;
  #controller = null;

  constructor(read) {
    this.read = read;
  }

  // `delay` lets typing settle. Resolves to whether this load's answer was taken.
  async load(delay = 0) {
    this.stop();
    const { signal } = (this.#controller = new AbortController());
    this.loading = true;
    redraw();
    let outcome;
    try {
      if (delay) await sleep(delay);
      const data = await persist(
        () => this.read(signal),
        signal,
        (error) => (this.error = error),
      );
      outcome = { data, error: null };
    } catch (error) {
      outcome = { data: undefined, error: asFailure(error) };
    }
    if (signal.aborted) return false;
    Object.assign(this, outcome, { loading: false });
    redraw();
    return !this.error;
  }

  stop() {
    this.#controller?.abort();
    this.loading = false;
  }
}

// A list of any length, a page at a time. `read(cursor, signal)` gives a page with its `next`.
export class Pages extends Remote {
  cursors = [];

  constructor(read) {
    super((signal) => read(this.cursors.at(-1), signal));
  }

  restart(delay) {
    this.cursors = [];
    this.load(delay);
  }

  turn(forward) {
    if (forward) this.cursors.push(this.data.next);
    else this.cursors.pop();
    this.load();
    scrollTo(0, 0);
  }
}

// A change that the operator asks for. It is never repeated by itself.
export class Action {
  busy = false;
  error = null;
  progress = null;

  async run(work) {
    if (this.busy) return;
    Object.assign(this, { busy: true, error: null, progress: null });
    redraw();
    try {
      await work((share) => (this.progress = share));
    } catch (error) {
      this.error = asFailure(error);
    }
    this.busy = false;
    redraw();
  }
}
