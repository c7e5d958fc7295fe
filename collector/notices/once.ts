import type { Kysely } from "kysely";
import type { Database } from "../database/database.ts";
import { derivedId } from "../ids.ts";
import type { Occasion } from "./notice.ts";

const noticesIn = (db: Database) => db as unknown as Kysely<{ notices: { id: string; quiet_until_ms: number } }>;

export const idOf = ({ key }: Occasion): string => derivedId(24, ...key);

/** Spares a runaway agent's every refusal a write. */
export async function isQuiet(db: Database, occasion: Occasion): Promise<boolean> {
  const row = noticesIn(db).selectFrom("notices").select("id").where("id", "=", idOf(occasion));
  return (await row.where("quiet_until_ms", ">", Date.now()).executeTakeFirst()) !== undefined;
}

/** True for just one of the collectors that meet an occasion. Call it in the transaction that queues the notice. */
export async function claim(tx: Database, occasion: Occasion): Promise<boolean> {
  await noticesIn(tx).deleteFrom("notices").where("quiet_until_ms", "<=", Date.now()).execute();
  const claimed = await noticesIn(tx)
    .insertInto("notices")
    .values({ id: idOf(occasion), quiet_until_ms: occasion.quietUntilMs })
    .onConflict((conflict) => conflict.doNothing())
    .returning("id")
    .executeTakeFirst();
  return claimed !== undefined;
}
