/** Stored rows in the API's shapes. Beside Belay's fields, an agent and a session have those of MIMORI's API. */
import type { Agent, Session, TraceSummary } from "../api-types.ts";
import { totalsOf } from "./figures.ts";
import type { AgentRow, SessionRow, TraceRow } from "./rows.ts";
import { TraceAggregate } from "./trace-aggregate.ts";

export const MAX_AGENTS = 1000;

export const isoTime = (ms: number): string => new Date(ms).toISOString();

export function sessionOf(row: SessionRow): Session {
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

export function agentOf(row: AgentRow): Agent {
  return {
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
  };
}

export function summaryOf(row: TraceRow): TraceSummary {
  const { trace_id, name, agent, service, version, session, session_id, start_ms, end_ms } = row;
  const aggregate = new TraceAggregate(row);
  const [models, tools] = [[...aggregate.models.keys()].sort(), [...aggregate.tools.keys()].sort()];
  return {
    trace_id,
    name,
    agent,
    service,
    version,
    session,
    session_id,
    start_ms,
    end_ms,
    user: row.user_id,
    tenant: row.tenant,
    open: !aggregate.hasRoot,
    ...totalsOf(row),
    models,
    tools,
  };
}
