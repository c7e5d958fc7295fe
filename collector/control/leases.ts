/** Turns to edit a trace, for a trace store that has no locks. No transaction stays open while that store is asked. */
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { among, insertRows } from "../database/bulk.ts";
import type { Database } from "../database/database.ts";

/** A collector that dies holds its traces for this long. One that lives keeps renewing them. */
const LEASE_MS = 10_000;
const RETRY_MS = 20;
const PATIENCE_MS = 30_000;

/** Takes all or none, so that two collectors never wait for each other. */
function take(db: Database, names: readonly string[], holder: string): Promise<boolean> {
  return db.transaction().execute(async (tx) => {
    const now = Date.now();
    const leases = names.map((name) => ({ name, holder, expires_ms: now + LEASE_MS }));
    const ifLapsed = `ON CONFLICT (name) DO UPDATE SET holder = excluded.holder, expires_ms = excluded.expires_ms
      WHERE leases.expires_ms + ${LEASE_MS} < excluded.expires_ms`;
    await insertRows(tx, "leases", leases, ifLapsed);
    const held = tx.selectFrom("leases").select("name").where("holder", "=", holder);
    if ((await held.where(among(tx, "name", names)).execute()).length === names.length) return true;
    await tx.deleteFrom("leases").where("holder", "=", holder).execute();
    return false;
  });
}

export async function withLeases<Result>(
  db: Database,
  names: readonly string[],
  work: () => Promise<Result>,
): Promise<Result> {
  const [holder, inOrder, deadline] = [randomUUID(), [...new Set(names)].sort(), performance.now() + PATIENCE_MS];
  while (!(await take(db, inOrder, holder))) {
    if (performance.now() > deadline) throw new Error("another edit or erasure has held its turn for too long");
    await sleep(RETRY_MS * (0.5 + Math.random()));
  }
  const renew = (): Promise<unknown> =>
    db
      .updateTable("leases")
      .set({ expires_ms: Date.now() + LEASE_MS })
      .where("holder", "=", holder)
      .execute();
  // The next renewal tries again.
  const renewal = setInterval(() => renew().catch(() => {}), LEASE_MS / 4);
  try {
    return await work();
  } finally {
    clearInterval(renewal);
    await db.deleteFrom("leases").where("holder", "=", holder).execute();
  }
}
