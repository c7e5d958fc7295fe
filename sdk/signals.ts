import { constants } from "node:os";
import { isatty } from "node:tty";

const SIGNALS: readonly unknown[] = ["SIGINT", "SIGTERM", "SIGHUP"] satisfies NodeJS.Signals[];

type Emit = (event: string | symbol, ...args: unknown[]) => boolean;
const emitter: NodeJS.EventEmitter = process;

/** Puts `intercept` in front of `process.emit`. Unlike a listener, it is not seen by code that counts listeners. */
export function interceptEmit(intercept: (event: unknown, args: unknown[], proceed: () => boolean) => boolean): void {
  const emit: Emit = emitter.emit;
  emitter.emit = function (this: unknown, event, ...args) {
    return intercept(event, args, () => emit.call(this, event, ...args));
  };
}

/**
 * Calls `lastWords` just before a signal ends the process, and never where the app handles that signal.
 *
 * OpenAI Agents and signal-exit end the process only if theirs is the sole listener, so Belay must not have one. Node
 * catches a signal from its `newListener` event on, and hands it to the `process.emit` of that moment. Belay sends that
 * event with no listener behind it.
 */
export function beforeFatalSignal(lastWords: () => void): void {
  const { kill } = process;
  let dying = false;
  const isFatal = (signal: unknown): signal is NodeJS.Signals =>
    SIGNALS.includes(signal) && process.listenerCount(signal as string) === 0;

  function die(signal: NodeJS.Signals): true {
    lastWords();
    // Node's default handler would have done this.
    if (isatty(0) && process.stdin.isRaw) process.stdin.setRawMode(false);
    dying = true;
    emitter.emit("removeListener", signal, lastWords);
    kill.call(process, process.pid, signal);
    // An app that has removed all of the process's listeners has removed Node's way to let go of a signal.
    if (process.pid !== 1) process.exit(128 + constants.signals[signal]);
    // The first process of a container outlives a signal that it does not handle.
    dying = false;
    watch(signal);
    return true;
  }

  let outermost: Emit | undefined;
  function watch(signal: unknown): void {
    if (dying || !isFatal(signal)) return;
    // signal-exit puts back the `emit` that it found when it was loaded.
    if (emitter.emit !== outermost) {
      // Node passes the signal's number, which an app's own `process.emit("SIGINT")` does not.
      interceptEmit((event, args, proceed) => (typeof args[1] === "number" && isFatal(event) ? die(event) : proceed()));
      outermost = emitter.emit;
    }
    emitter.emit("newListener", signal, lastWords);
  }

  // A handler often removes itself and raises the signal again, and counts on not getting past that line.
  process.kill = (pid, signal = "SIGTERM") => {
    const name = SIGNALS.find((each) => each === signal || constants.signals[each as NodeJS.Signals] === signal);
    return pid === process.pid && isFatal(name) ? die(name) : kill.call(process, pid, signal);
  };
  emitter.on("removeListener", watch);
  for (const signal of SIGNALS) watch(signal);
}
