/** Agents and sessions, added up from their traces when they are asked for. */
import type { Agent, GroupSort, Session, SessionPage } from "../../api-types.ts";
import { badCursor, GROUP_ORDERS, pageOf, placeOf } from "../paging.ts";
import type { AgentRow, SessionRow } from "../rows.ts";
import { agentOf, MAX_AGENTS, sessionOf } from "../summaries.ts";
import type { PageQuery, SessionFilter } from "../trace-store.ts";
import type { ClickHouse } from "./connection.ts";
import { allOf, equal, ids, raw, type Sql, sql, whole } from "./sql.ts";
import { NO_SESSION } from "./stored-trace.ts";
import { SUMS } from "./totals.ts";

export const isUuid = (id: string): boolean => /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/.test(id);

const FIGURES = sql`min(start_us) / 1000 AS start_ms, max(end_us) / 1000 AS end_ms, ${SUMS}`;
const IN_A_SESSION = raw(`listed AND session_id != '${NO_SESSION}'`);

async function agentsWhere(house: ClickHouse, condition: Sql, sort: GroupSort): Promise<Agent[]> {
  const rows = await house.rows<AgentRow>(sql`
    SELECT * FROM (
      SELECT agent_id AS id, any(agent) AS name, argMax(nullIf(framework, ''), received_ms) AS framework,
        uniqExactIf(toUInt64(toUInt128(session_id)), ${IN_A_SESSION}) AS sessions, ${FIGURES}
      FROM traces FINAL WHERE listed AND ${condition} GROUP BY agent_id)
    ORDER BY ${raw(GROUP_ORDERS[sort])} DESC, id LIMIT ${whole(MAX_AGENTS)}`);
  return rows.map(agentOf);
}

export const findAgents = (house: ClickHouse, sort: GroupSort = "time"): Promise<Agent[]> =>
  agentsWhere(house, sql`1`, sort);

export async function getAgent(house: ClickHouse, id: string): Promise<Agent | undefined> {
  return (await agentsWhere(house, sql`agent_id = ${id}`, "time"))[0];
}

async function sessionsOf(house: ClickHouse, sessionIds: readonly string[]): Promise<Session[]> {
  if (sessionIds.length === 0) return [];
  const rows = await house.rows<SessionRow>(sql`
    SELECT session_id AS id, any(agent) AS agent, any(session) AS name, ${FIGURES}
    FROM traces FINAL WHERE ${IN_A_SESSION} AND session_id IN ${ids(sessionIds)} GROUP BY session_id`);
  const byId = new Map(rows.map((row) => [row.id, sessionOf(row)]));
  return sessionIds.flatMap((id) => byId.get(id) ?? []);
}

export async function getSession(house: ClickHouse, id: string): Promise<Session | undefined> {
  return (await sessionsOf(house, [id].filter(isUuid)))[0];
}

/** Ranks sessions by the one figure first, which reads a few columns, and then adds up only the page's. */
export async function findSessions(
  house: ClickHouse,
  { agent, user, tenant }: SessionFilter,
  { limit, cursor, sort = "time" }: PageQuery<GroupSort>,
): Promise<SessionPage> {
  const after = placeOf(cursor, String, sort);
  if (after && !isUuid(after[1])) throw badCursor();
  const owners = [equal("user_id", user), equal("tenant", tenant)];
  const owned = owners.some(Boolean) && sql`session_id IN (SELECT session_id FROM traces FINAL WHERE ${allOf(owners)})`;
  const places = await house.rows<{ id: string; place: number }>(sql`
    SELECT session_id AS id, ${raw(sort === "time" ? "max(end_us)" : `sum(${GROUP_ORDERS[sort]})`)} AS place
    FROM traces FINAL WHERE ${allOf([IN_A_SESSION, equal("agent", agent), owned])} GROUP BY session_id
    HAVING ${allOf([after && sql`(place, id) < (${whole(Math.ceil(after[0]))}, toUUID(${after[1]}))`])}
    ORDER BY place DESC, id DESC LIMIT ${whole(limit + 1)}`);
  const [page, next] = pageOf(places, limit, ({ place, id }) => [place, id], sort);
  return {
    sessions: await sessionsOf(
      house,
      page.map(({ id }) => id),
    ),
    next,
  };
}
