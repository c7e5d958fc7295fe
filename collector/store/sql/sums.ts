/**
 * Keeps the roll-ups in step with traces. Every commit changes the same few rows of them. So with PostgreSQL a writer
 * only notes its changes, and they are added up in the background, or before a reader would miss them.
 */
import { among, insertRows } from "../../database/bulk.ts";
import { type Database, isPostgres, touch } from "../../database/database.ts";
import { lock } from "../../database/locks.ts";
import { sessionIdOf } from "../../ids.ts";
import type { TraceRow } from "../rows.ts";
import { TraceAggregate } from "../trace-aggregate.ts";
import type { EmptySession } from "../trace-store.ts";
import { Rollups } from "./rollups.ts";

const NOTES_AT_ONCE = 50;

export interface Changes {
  /** Each trace as it was, and as it is. */
  readonly traces: [before: TraceAggregate | null, after: TraceAggregate | null][];
  readonly sessions: (EmptySession & { readonly timeMs: number })[];
  findings: boolean;
}

type Note = Omit<Changes, "traces"> & { traces: [TraceRow | null, TraceRow | null][] };

export async function addUp(tx: Database, { traces, sessions, findings }: Changes): Promise<void> {
  const rollups = new Rollups();
  for (const { agent, session, framework, timeMs } of sessions) {
    rollups.agent(agent, framework, timeMs, timeMs);
    rollups.session(sessionIdOf(agent, session), agent, session, timeMs, timeMs);
  }
  for (const [before, after] of traces) {
    if (before) rollups.count(before, -1);
    if (after) rollups.count(after, 1);
  }
  await rollups.save(tx);
  await touch(tx, "traces");
  if (findings) await touch(tx, "findings");
}

export function saveChanges(tx: Database, changes: Changes): Promise<void> {
  if (!isPostgres(tx)) return addUp(tx, changes);
  const note: Note = {
    ...changes,
    traces: changes.traces.map(([before, after]) => [before?.row ?? null, after?.row ?? null]),
  };
  return insertRows(tx, "pending_sums", [{ changes: JSON.stringify(note) }]);
}

/** Adds up some of the notes up to `lastId`, and answers whether more may be left. */
async function addUpNotes(tx: Database, lastId: number): Promise<boolean> {
  await lock(tx, "sums", "alone");
  const oldest = tx.selectFrom("pending_sums").selectAll().orderBy("id").limit(NOTES_AT_ONCE);
  const rows = await oldest.where("id", "<=", lastId).execute();
  if (rows.length === 0) return false;
  const notes = rows.map(({ changes }): Note => JSON.parse(changes));
  // Only a trace's first and last state count, or an agent that it named in between would be listed.
  const traces = new Map<number | undefined, Note["traces"][number]>();
  for (const [before, after] of notes.flatMap((note) => note.traces)) {
    const id = (before ?? after)?.id;
    traces.set(id, [traces.has(id) ? (traces.get(id)?.[0] ?? null) : before, after]);
  }
  await addUp(tx, {
    traces: Array.from(traces.values(), ([before, after]) => [
      before && new TraceAggregate(before),
      after && new TraceAggregate(after),
    ]),
    sessions: notes.flatMap(({ sessions }) => sessions),
    findings: notes.some(({ findings }) => findings),
  });
  await tx
    .deleteFrom("pending_sums")
    .where(
      among(
        tx,
        "id",
        rows.map(({ id }) => id),
      ),
    )
    .execute();
  return rows.length === NOTES_AT_ONCE;
}

/** Resolves once the roll-ups count every commit that came before. */
export async function settleSums(db: Database): Promise<void> {
  if (!isPostgres(db)) return;
  const last = await db.selectFrom("pending_sums").select("id").orderBy("id", "desc").limit(1).executeTakeFirst();
  for (let more = last !== undefined; more; ) {
    const step = (tx: Database): Promise<boolean> => addUpNotes(tx, last?.id as number);
    more = await (db.isTransaction ? step(db) : db.transaction().execute(step));
  }
}
