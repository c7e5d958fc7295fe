import { among, insertRows } from "../database/bulk.ts";
import type { Database } from "../database/database.ts";
import type { Tables } from "../database/tables.ts";

/** A delivery that its collector has not settled by then is due again, for any collector. */
const LEASE_MS = 30_000;

export type Delivery = Tables["deliveries"];

/** Call it in the transaction that stores what they tell of. A delivery whose id is waiting already is left out. */
export function addDeliveries(tx: Database, deliveries: readonly Delivery[]): Promise<void> {
  return insertRows(tx, "deliveries", deliveries, "ON CONFLICT DO NOTHING");
}

/** Takes up to `limit` that are due. No other collector gets them until their lease ends. */
export async function claimDeliveries(db: Database, targets: Iterable<string>, limit: number): Promise<Delivery[]> {
  const now = Date.now();
  const due = db.selectFrom("deliveries").select("id").where("due_ms", "<=", now).orderBy("due_ms").limit(limit);
  const ids = (await due.where(among(db, "target", targets)).execute()).map(({ id }) => id);
  if (ids.length === 0) return [];
  const claim = db.updateTable("deliveries").set({ due_ms: now + LEASE_MS });
  return claim
    .where(among(db, "id", ids))
    .where("due_ms", "<=", now)
    .returningAll()
    .execute();
}

export async function retryDelivery(db: Database, { id, attempts }: Delivery, due_ms: number): Promise<void> {
  await db
    .updateTable("deliveries")
    .set({ attempts: attempts + 1, due_ms })
    .where("id", "=", id)
    .execute();
}

export async function removeDelivery(db: Database, { id }: Delivery): Promise<void> {
  await db.deleteFrom("deliveries").where("id", "=", id).execute();
}
