import type { Log } from "../access/audit-log.ts";
import { type Database, touch } from "../database/database.ts";

/** The rules that an operator has switched off at the collector. */
export class DisabledRules {
  private readonly db: Database;

  constructor(db: Database) {
    this.db = db;
  }

  async names(): Promise<Set<string>> {
    return new Set((await this.db.selectFrom("disabled_rules").selectAll().execute()).map(({ name }) => name));
  }

  setEnabled(name: string, enabled: boolean, log: Log): Promise<void> {
    return this.db.transaction().execute(async (tx) => {
      await touch(tx, "rules");
      const change = enabled
        ? tx.deleteFrom("disabled_rules").where("name", "=", name).returning("name")
        : tx
            .insertInto("disabled_rules")
            .values({ name })
            .onConflict((conflict) => conflict.doNothing())
            .returning("name");
      if (await change.executeTakeFirst()) await log(name, { enabled }, tx);
    });
  }
}
