import { sql } from "kysely";
import { type Database, isPostgres } from "./database.ts";

/**
 * Leaves no copy of what was deleted in a SQLite file or its log, by writing the file anew. `secure_delete` is not
 * enough: it misses the copies that rows leave behind when they move between pages. Other writes wait meanwhile.
 */
export async function purge(db: Database): Promise<void> {
  if (isPostgres(db)) return;
  await db.connection().execute(async (connection) => {
    await sql`VACUUM`.execute(connection);
    const { rows } = await sql<{ busy: number }>`PRAGMA wal_checkpoint(TRUNCATE)`.execute(connection);
    if (rows[0]?.busy) throw new Error("another program is reading the store, so its log still has what was deleted");
  });
}
