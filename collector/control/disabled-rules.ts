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

  async setEnabled(name: string, enabled: boolean): Promise<void> {
    const change = enabled
      ? this.db.deleteFrom("disabled_rules").where("name", "=", name)
      : this.db
          .insertInto("disabled_rules")
          .values({ name })
          .onConflict((conflict) => conflict.doNothing());
    await change.execute();
    await touch(this.db, "rules");
  }
}
