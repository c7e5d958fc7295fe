/** Runs in a thread of its own while the main one waits, since an exiting process cannot do I/O itself. */
import { workerData } from "node:worker_threads";
import type { CourierJob, CourierOrders } from "./last-call.ts";
import { Outbox } from "./outbox.ts";
import { Spool } from "./spool.ts";
import { transportFor } from "./transports.ts";

const { jobs, deadline, done, port } = workerData as CourierOrders;

async function deliver({ destination, spoolSettings, parcels, notBefore }: CourierJob, job: number): Promise<void> {
  const outbox: Outbox = new Outbox({
    destination,
    notBefore,
    spool: spoolSettings && new Spool(spoolSettings, destination),
    transport: transportFor(destination),
    dropped: (count, reason) => port.postMessage({ job, dropped: { count, reason } }),
    failed: (setback) => port.postMessage({ job, setback }),
    settled: () => port.postMessage({ job, unsent: outbox.spansInMemory }),
  });
  for (const parcel of parcels) outbox.add(parcel);
  await outbox.drain(deadline - Date.now());
  const left = outbox.park().parcels;
  port.postMessage({ job, unsent: left.reduce((sum, { count }) => sum + count, 0) });
}

void Promise.allSettled(jobs.map(deliver)).then(() => {
  Atomics.store(done, 0, 1);
  Atomics.notify(done, 0);
});
