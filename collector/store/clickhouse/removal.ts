/** Retention and erasure. Either can be run again after it has failed. */
import { withLeases } from "../../control/leases.ts";
import { type Database, touch } from "../../database/database.ts";
import { purge } from "../../database/purge.ts";
import { labelOf } from "../span-facts.ts";
import type { Subject } from "../trace-store.ts";
import type { ClickHouse } from "./connection.ts";
import { expireFlagged, numbersOf, removeFlagged } from "./flagged.ts";
import { DAILY_TABLES, DAY_MS, dayOf } from "./schema.ts";
import { isUuid } from "./sessions.ts";
import { ids, raw, type Sql, sql, whole } from "./sql.ts";

/** The ids of this many texts make a statement of 2.5 MB. */
const TEXTS_AT_ONCE = 100_000;
const TRACES_AT_ONCE = 100_000;
const MAX_PASSES = 5;
/** Spans and summaries go last, so that an erasure that is run again finds the same traces. */
const TRACE_TABLES = [...DAILY_TABLES.filter((table) => table !== "texts"), "traces"];

/**
 * Drops the days that lie wholly before the cutoff. What they hold of a trace that went on later is first copied to the
 * oldest day that stays, so a trace is kept or removed whole.
 */
export async function expire(house: ClickHouse, db: Database, cutoffMs: number): Promise<boolean> {
  const [firstKept, keptFromMs] = [whole(dayOf(cutoffMs)), dayOf(cutoffMs) * DAY_MS];
  if (await expireFlagged(db, keptFromMs)) return true;
  await db.deleteFrom("deliveries").where("due_ms", "<", keptFromMs).execute();
  await db.deleteFrom("leases").where("expires_ms", "<", Math.min(keptFromMs, Date.now())).execute();
  const days = DAILY_TABLES.map((table) => `SELECT DISTINCT day FROM ${table} WHERE day < ${dayOf(cutoffMs)}`);
  const due = await house.column<number>(raw(days.join(" UNION DISTINCT ")));
  if (due.length === 0) return false;

  for (const table of [...DAILY_TABLES, "traces"] as const) await house.catchUp(table);
  const lasting = sql`day < ${firstKept} AND trace_id IN (
    SELECT trace_id FROM traces WHERE opened_ms < ${whole(keptFromMs)} AND received_ms >= ${whole(keptFromMs)})`;
  for (const table of DAILY_TABLES) {
    const kept =
      table === "texts"
        ? sql`day < ${firstKept} AND digest IN (SELECT digest FROM text_uses WHERE ${lasting})`
        : lasting;
    await house.command(sql`
      INSERT INTO ${raw(table)} SELECT * REPLACE (${firstKept} AS day) FROM (SELECT * FROM ${raw(table)} WHERE ${kept})`);
  }
  // Summaries are in order of start and not of receipt, and are a small part of the whole.
  await house.command(sql`ALTER TABLE traces DELETE WHERE received_ms < ${whole(keptFromMs)}`);
  for (const table of DAILY_TABLES) {
    for (const day of due) await house.command(sql`ALTER TABLE ${raw(table)} DROP PARTITION ${whole(day)}`);
  }
  return false;
}

/** Removes the texts that no other trace uses. */
async function eraseTexts(house: ClickHouse, traceIds: readonly string[]): Promise<void> {
  const ofOthers = sql`SELECT digest FROM text_uses WHERE trace_id NOT IN ${ids(traceIds)}`;
  const ofThese = sql`SELECT DISTINCT digest FROM text_uses WHERE trace_id IN ${ids(traceIds)}`;
  const unshared = await house.column(sql`${ofThese} AND digest NOT IN (${ofOthers} AND digest IN (${ofThese}))`);
  for (let done = 0; done < unshared.length; done += TEXTS_AT_ONCE) {
    const digests = sql`digest IN ${ids(unshared.slice(done, done + TEXTS_AT_ONCE))}`;
    await house.command(sql`INSERT INTO erased_texts SELECT * FROM texts WHERE ${digests}`);
    await house.command(sql`ALTER TABLE texts DELETE WHERE ${digests}`);
  }
  // Another trace may have come to use one meanwhile, and have found it stored.
  await house.catchUp("text_uses");
  await house.command(sql`
    INSERT INTO texts SELECT * FROM erased_texts
    WHERE digest IN (${ofOthers} AND digest IN (SELECT digest FROM erased_texts))`);
  await house.command(sql`TRUNCATE TABLE erased_texts`);
}

/** Those of the traces that have a row in any table. */
function storedOf(traceIds: readonly string[]): Sql {
  const tables = TRACE_TABLES.map((table) => `SELECT trace_id FROM ${table}`).join(" UNION ALL ");
  return sql`SELECT DISTINCT trace_id FROM (${raw(tables)}) WHERE trace_id IN ${ids(traceIds)}`;
}

/** A write that was under way may leave a summary with no spans, or spans with no texts. The next pass takes those. */
async function eraseTraces(house: ClickHouse, db: Database, traceIds: readonly string[]): Promise<void> {
  for (let [left, pass] = [traceIds, 0]; left.length > 0; left = await house.column(storedOf(left))) {
    if (++pass > MAX_PASSES) throw new Error("a trace that is being erased keeps getting spans. Stop its run first.");
    await removeFlagged(db, await numbersOf(db, left));
    await eraseTexts(house, left);
    for (const table of TRACE_TABLES) {
      await house.command(sql`ALTER TABLE ${raw(table)} DELETE WHERE trace_id IN ${ids(left)}`);
    }
  }
}

/** The traces in which a span or a log record names someone, even one whose write failed. */
function namedIn(isNamed: Sql): Sql {
  return sql`
    SELECT trace_id FROM spans WHERE ${isNamed}
    UNION ALL SELECT trace_id FROM message_events WHERE ${isNamed}
    UNION ALL SELECT trace_id FROM trace_subjects WHERE ${isNamed}`;
}

/** Only a summary has a session's id. So a trace whose write failed before that counts by the session's name. */
function inSession(id: string): Sql {
  const summaries = sql`traces FINAL WHERE session_id = toUUID(${id}) AND session != ''`;
  const hasItsName = sql`session IN (SELECT session FROM ${summaries})`;
  return sql`
    SELECT trace_id FROM ${summaries}
    UNION ALL SELECT trace_id FROM (${namedIn(hasItsName)})
    WHERE trace_id NOT IN (SELECT trace_id FROM traces WHERE trace_id IN (${namedIn(hasItsName)}))`;
}

function naming(column: "user_id" | "tenant" | "session", given: string): Sql {
  const name = labelOf(given);
  const isNamed = name === undefined ? sql`0` : sql`${raw(column)} = ${name}`;
  // A session may be listed before it has a span.
  const named = sql`${namedIn(isNamed)} UNION ALL SELECT trace_id FROM traces FINAL WHERE ${isNamed}`;
  return column === "session" && isUuid(given) ? sql`${named} UNION ALL ${inSession(given)}` : named;
}

function tracesOf(subject: Subject): Sql {
  if ("trace" in subject) return storedOf([subject.trace.toLowerCase()]);
  const own =
    "user" in subject ? naming("user_id", subject.user) : "session" in subject && naming("session", subject.session);
  if (subject.tenant === undefined) return own as Sql;
  const ofTenant = naming("tenant", subject.tenant);
  return own ? sql`SELECT trace_id FROM (${own}) WHERE trace_id IN (${ofTenant})` : ofTenant;
}

export async function erase(house: ClickHouse, db: Database, subject: Subject): Promise<{ traces: string[] }> {
  const find = (): Promise<string[]> =>
    house.column(sql`SELECT DISTINCT trace_id FROM (${tracesOf(subject)}) LIMIT ${whole(TRACES_AT_ONCE)}`);
  let traces: string[] = [];
  // Two erasures at once would each leave a text for the other's traces.
  await withLeases(db, ["erasure"], async () => {
    for (const table of [...DAILY_TABLES, "traces"] as const) await house.catchUp(table);
    for (let found = await find(); found.length > 0; found = found.length < TRACES_AT_ONCE ? [] : await find()) {
      await eraseTraces(house, db, found);
      traces = traces.concat(found);
    }
  });
  await touch(db, "traces");
  await purge(db);
  return { traces };
}
