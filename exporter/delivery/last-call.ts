import threads, { isMainThread, MessageChannel, type MessagePort, receiveMessageOnPort } from "node:worker_threads";
import { type OpenOutlet, outlets } from "./outlet.ts";
import type { SpoolSettings } from "./spool.ts";
import type { Destination, Parcel, Setback } from "./types.ts";

/** The bundle of courier.ts, set by the build. As text, it survives an app's own bundler. */
declare const BELAY_COURIER: string;

/** Taken before the preload wraps it to add itself to every worker. */
const { Worker } = threads;

export interface CourierJob {
  readonly destination: Destination;
  readonly spoolSettings: SpoolSettings | undefined;
  /** Those that the spool would not take. */
  readonly parcels: readonly Parcel[];
  readonly notBefore: number;
}

export interface CourierOrders {
  readonly jobs: readonly CourierJob[];
  readonly deadline: number;
  readonly done: Int32Array;
  readonly port: MessagePort;
}

interface CourierReport {
  readonly job: number;
  readonly dropped?: { readonly count: number; readonly reason: string };
  readonly setback?: Setback;
  /** How many spans of the job's parcels are still undelivered. */
  readonly unsent?: number;
}

interface Parked {
  readonly outlet: OpenOutlet;
  readonly parcels: readonly Parcel[];
  readonly refusal: string | undefined;
  unsent?: number;
}

/** The time that the courier gets to put things back after its deadline. */
const WIND_DOWN_MS = 100;

function runCourier(parked: readonly Parked[], deadline: number): void {
  const { port1, port2 } = new MessageChannel();
  const jobs = parked.map(({ outlet: { destination, spoolSettings, outbox }, parcels }) => ({
    destination,
    spoolSettings,
    parcels,
    notBefore: outbox.notBefore,
  }));
  const orders: CourierOrders = { jobs, deadline, done: new Int32Array(new SharedArrayBuffer(4)), port: port2 };
  // No flags and no NODE_OPTIONS, so that it runs neither Belay's preload nor the app's.
  const { NODE_OPTIONS: _, ...env } = process.env;
  const worker = new Worker(BELAY_COURIER, {
    eval: true,
    execArgv: [],
    env,
    workerData: orders,
    transferList: [port2],
  });
  worker.on("error", () => {}).unref();
  Atomics.wait(orders.done, 0, 0, deadline + WIND_DOWN_MS - Date.now());
  for (let next = receiveMessageOnPort(port1); next; next = receiveMessageOnPort(port1)) {
    const { job, dropped, setback, unsent } = next.message as CourierReport;
    const entry = parked[job] as Parked;
    if (dropped) entry.outlet.dropped(dropped.count, dropped.reason);
    if (setback) entry.outlet.failed(setback);
    entry.unsent = unsent ?? entry.unsent;
  }
  void worker.terminate();
}

function isWorthTrying({ outlet: { outbox, spool }, parcels }: Parked, deadline: number): boolean {
  return Math.max(outbox.notBefore, Date.now()) < deadline && (parcels.length > 0 || spool?.hasFiles() === true);
}

/** Brings all that is left to send within reach of each outlet's outbox. */
function gather(): OpenOutlet[] {
  outlets.beforeFlush?.();
  for (const outlet of outlets.open) {
    outlet.cut();
    if (isMainThread) outlet.spool?.releaseThreadsClaims();
  }
  return [...outlets.open];
}

/** Puts every span on disk, then blocks while another thread sends them, for at most `budgetMs`. */
export function deliverBeforeExit(budgetMs: number): void {
  const deadline = Date.now() + budgetMs - WIND_DOWN_MS;
  const parked = gather().map((outlet): Parked => ({ outlet, ...outlet.outbox.park() }));
  const noBackend = parked.some(({ outlet }) => outlet.destination.implicit && outlet.outbox.setback?.unreachable);
  const jobs = parked.filter(
    (each) => isWorthTrying(each, deadline) && !(noBackend && each.outlet.destination.implicit),
  );
  try {
    if (jobs.length > 0) runCourier(jobs, deadline);
  } catch {
    // Where threads are forbidden, the spool keeps the spans for the next process.
  }
  for (const { outlet, parcels, refusal, unsent } of parked) {
    outlet.lose(unsent === undefined ? parcels : [{ count: unsent }], refusal);
    outlet.reportDrops();
  }
}

/** Sends what there is on this thread, which costs far less than starting another. Undefined if there is nothing. */
export function deliverWhileAlive(budgetMs: number): Promise<unknown> | undefined {
  const busy = gather().filter(({ outbox }) => outbox.hasWork);
  return busy.length > 0 ? Promise.all(busy.map(({ outbox }) => outbox.drain(budgetMs))) : undefined;
}
