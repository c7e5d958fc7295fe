/** Reading agents and their sessions. */

import { sql } from "kysely";
import type { Agent, GroupSort, Session, SessionPage } from "../../api-types.ts";
import { comparePlace } from "../../database/bulk.ts";
import type { Database } from "../../database/database.ts";
import { GROUP_ORDERS, pageOf, placeOf } from "../paging.ts";
import { agentOf, MAX_AGENTS, sessionOf } from "../summaries.ts";
import type { PageQuery, SessionFilter } from "../trace-store.ts";

export async function listAgents(db: Database, sort: GroupSort = "time"): Promise<Agent[]> {
  const query = db
    .selectFrom("agents")
    .selectAll()
    .orderBy(sql.raw(GROUP_ORDERS[sort]), "desc")
    .orderBy("id")
    .limit(MAX_AGENTS);
  return (await query.execute()).map(agentOf);
}

export async function findAgent(db: Database, id: string): Promise<Agent | undefined> {
  const row = await db.selectFrom("agents").selectAll().where("id", "=", id).executeTakeFirst();
  return row && agentOf(row);
}

export async function findSessions(
  db: Database,
  filter: SessionFilter,
  page: PageQuery<GroupSort>,
): Promise<SessionPage> {
  const { agent, user, tenant } = filter;
  const { limit, cursor, sort = "time" } = page;
  const key = sql.raw<number>(GROUP_ORDERS[sort]);
  let query = db.selectFrom("sessions").selectAll().select(key.as("place")).orderBy(key, "desc").orderBy("id", "desc");
  if (agent !== undefined) query = query.where("agent", "=", agent);
  if (user !== undefined || tenant !== undefined) {
    const owned = db
      .selectFrom("traces")
      .select("session_id")
      .where((eb) => eb.and({ user_id: user, tenant }));
    query = query.where("id", "in", owned);
  }
  const after = placeOf(cursor, String, sort);
  if (after) query = query.where(comparePlace([GROUP_ORDERS[sort], "id"], "<", after));
  const [rows, next] = pageOf(await query.limit(limit + 1).execute(), limit, ({ place, id }) => [place, id], sort);
  return { sessions: rows.map(sessionOf), next };
}

export async function findSession(db: Database, id: string): Promise<Session | undefined> {
  const row = await db.selectFrom("sessions").selectAll().where("id", "=", id).executeTakeFirst();
  return row && sessionOf(row);
}
