/** Reading agents and their sessions. */

import type { Agent, Session, SessionPage } from "../../api-types.ts";
import type { Database } from "../../database/database.ts";
import { comparePlace, pageOf, placeOf } from "../paging.ts";
import { agentOf, sessionOf } from "../summaries.ts";
import type { PageQuery } from "../trace-store.ts";

const MAX_AGENTS = 1000;

/** The most recently active first. */
export async function listAgents(db: Database): Promise<Agent[]> {
  const query = db.selectFrom("agents").selectAll().orderBy("end_ms", "desc").orderBy("id").limit(MAX_AGENTS);
  return (await query.execute()).map(agentOf);
}

export async function findAgent(db: Database, id: string): Promise<Agent | undefined> {
  const row = await db.selectFrom("agents").selectAll().where("id", "=", id).executeTakeFirst();
  return row && agentOf(row);
}

/** The most recently active first. */
export async function findSessions(
  db: Database,
  { agent }: { agent?: string },
  { limit, cursor }: PageQuery,
): Promise<SessionPage> {
  let query = db.selectFrom("sessions").selectAll().orderBy("end_ms", "desc").orderBy("id", "desc");
  if (agent !== undefined) query = query.where("agent", "=", agent);
  const after = placeOf(cursor, String);
  if (after) query = query.where(comparePlace(["end_ms", "id"], "<", after));
  const [rows, next] = pageOf(await query.limit(limit + 1).execute(), limit, ({ end_ms, id }) => [end_ms, id]);
  return { sessions: rows.map(sessionOf), next };
}

export async function findSession(db: Database, id: string): Promise<Session | undefined> {
  const row = await db.selectFrom("sessions").selectAll().where("id", "=", id).executeTakeFirst();
  return row && sessionOf(row);
}
