import { join } from "node:path";
import { expect } from "vitest";
import { conformance } from "../../../test/collector/conformance/index.ts";
import { PATIENTLY } from "../../../test/collector/support.ts";
import { usePostgres } from "../../../test/support/services.ts";
import { tempFolder } from "../../../test/support/temp.ts";
import { openDatabase } from "../../database/database.ts";

const postgres = usePostgres();

function storeAt(location) {
  async function withDatabase(work) {
    const db = await openDatabase(location);
    return work(db).finally(() => db.destroy());
  }
  return {
    options: { db: location },
    rowsIn: async (table) => (await withDatabase((db) => db.selectFrom(table).selectAll().execute())).length,
    renameTable: (from, to) => withDatabase((db) => db.schema.alterTable(from).renameTo(to).execute()),
    async nextCutoff() {
      const cutoff = Date.now() + 1;
      await expect.poll(() => Date.now(), PATIENTLY).toBeGreaterThan(cutoff);
      return cutoff;
    },
  };
}

conformance("sqlite", () => storeAt(join(tempFolder(), "traces.db")));
conformance("postgres", async (context) => storeAt(await postgres(context)));
