/** Reading agents and their sessions. Beside Belay's fields, each has those of MIMORI's API. */
import type { Agent, Session, SessionPage } from "../api-types.ts";
import { notFound } from "../http.ts";
import type { Database } from "./database.ts";
import { totalsOf } from "./figures.ts";
import { comparePlace, pageOf, placeOf } from "./paging.ts";
import type { SessionRow } from "./tables.ts";

const MAX_AGENTS = 1000;

export const isoTime = (ms: number): string => new Date(ms).toISOString();

function sessionOf(row: SessionRow): Session {
  const { id, agent, name, runs, start_ms, end_ms } = row;
  return {
    id,
    agent,
    external_session_id: name,
    runs,
    start_ms,
    end_ms,
    ...totalsOf(row),
    started_at: isoTime(start_ms),
    ended_at: isoTime(end_ms),
    event_count: row.events,
    detection_count: row.findings,
  };
}

/** The most recently active first. */
export async function listAgents(db: Database): Promise<Agent[]> {
  const query = db.selectFrom("agents").selectAll().orderBy("end_ms", "desc").orderBy("id").limit(MAX_AGENTS);
  return (await query.execute()).map((row) => ({
    id: row.id,
    name: row.name,
    framework: row.framework,
    runs: row.runs,
    session_count: row.sessions,
    start_ms: row.start_ms,
    end_ms: row.end_ms,
    ...totalsOf(row),
    last_seen_at: isoTime(row.end_ms),
    event_count: row.events,
  }));
}

export async function agentNameOf(db: Database, id: string): Promise<string> {
  const agent = await db.selectFrom("agents").select("name").where("id", "=", id).executeTakeFirst();
  if (!agent) throw notFound("agent");
  return agent.name;
}

/** The most recently active first. */
export async function findSessions(db: Database, limit: number, agent?: string, cursor?: string): Promise<SessionPage> {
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
