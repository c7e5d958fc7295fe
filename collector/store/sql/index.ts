import type { FindingsHook } from "../../control/finding-writes.ts";
import { Findings } from "../../control/findings.ts";
import type { Database } from "../../database/database.ts";
import { overviewOf, totalsBy } from "../overview.ts";
import { summaryOf } from "../summaries.ts";
import type { TraceStore } from "../trace-store.ts";
import { detailsOf } from "./details.ts";
import { messageEventsOf, mimoriEventsOf } from "./events.ts";
import { periodSums, statsOf } from "./overview.ts";
import { expire } from "./retention.ts";
import { findAgent, findSession, findSessions, listAgents } from "./sessions.ts";
import { spentBy } from "./spent.ts";
import { indexText } from "./text-index.ts";
import { findTraces, withIdPrefix } from "./traces.ts";
import { SqlWriter } from "./writer.ts";

/** Traces in the control store's own SQLite file or PostgreSQL database. */
export function sqlTraceStore(db: Database, onFindings?: FindingsHook): TraceStore {
  const writer = new SqlWriter(db, onFindings);
  return {
    findTraces: (filter, page) => findTraces(db, filter, page),
    findByIdPrefix: async (prefix, limit) => (await withIdPrefix(db, prefix, limit)).map(summaryOf),
    getTraces: (traceIds) => detailsOf(db, traceIds),
    findAgents: (sort) => listAgents(db, sort),
    getAgent: (id) => findAgent(db, id),
    findSessions: (filter, page) => findSessions(db, filter, page),
    getSession: (id) => findSession(db, id),
    getStats: () => statsOf(db),
    getOverview: (period) => overviewOf(periodSums(db), new Findings(db), period),
    getTotals: (query) => totalsBy(periodSums(db), query),
    getSpent: (query) => spentBy(db, query),
    getMimoriEvents: (traceId) => mimoriEventsOf(db, traceId),
    getMessageEvents: (spans) => messageEventsOf(db, spans),
    append: (entries) => writer.append(entries),
    edit: (_traceIds, work) => writer.exclusively(work),
    expire: (cutoffMs) => expire(db, writer, cutoffMs),
    maintain: () => indexText(db),
    close: async () => {},
  };
}
