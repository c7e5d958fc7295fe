import type { FindingsHook } from "../../control/finding-writes.ts";
import { Findings } from "../../control/findings.ts";
import type { Database } from "../../database/database.ts";
import { Histories } from "../../texts/histories.ts";
import { readTraces } from "../../texts/read-traces.ts";
import { Splitter } from "../../texts/split.ts";
import { overviewOf, totalsBy } from "../overview.ts";
import { summaryOf } from "../summaries.ts";
import type { TraceStore } from "../trace-store.ts";
import { messageEventsOf, mimoriEventsOf } from "./events.ts";
import { indexText } from "./indexer.ts";
import { moveSpans } from "./move-spans.ts";
import { periodSums, statsOf } from "./overview.ts";
import { erase, expire } from "./removal.ts";
import { findAgent, findSession, findSessions, listAgents } from "./sessions.ts";
import { spanPage } from "./spans.ts";
import { spentBy } from "./spent.ts";
import { settleSums } from "./sums.ts";
import { textPage } from "./texts.ts";
import { findTraces, withIdPrefix } from "./traces.ts";
import { sqlWriter } from "./writer.ts";

/** Traces in the control store's own SQLite file or PostgreSQL database. */
export async function openSqlTraceStore(db: Database, onFindings?: FindingsHook): Promise<TraceStore> {
  const splitter = new Splitter(new Histories());
  await moveSpans(db, splitter);
  splitter.histories.clear();
  /** For what reads the roll-ups. */
  const settled = (): Promise<Database> => settleSums(db).then(() => db);
  const store: TraceStore = {
    findTraces: async (filter, page) => findTraces(filter.session_id ? await settled() : db, filter, page),
    findByIdPrefix: async (prefix, limit) => (await withIdPrefix(db, prefix, limit)).map(summaryOf),
    getSpans: (traceIds, cursor) => spanPage(db, traceIds, cursor),
    getTexts: (ids) => textPage(db, ids),
    getTraces: (traceIds) => readTraces(store, traceIds),
    findAgents: async (sort) => listAgents(await settled(), sort),
    getAgent: async (id) => findAgent(await settled(), id),
    findSessions: async (filter, page) => findSessions(await settled(), filter, page),
    getSession: async (id) => findSession(await settled(), id),
    getStats: async () => statsOf(await settled()),
    getOverview: async (period) => overviewOf(periodSums(await settled()), new Findings(db), period),
    getTotals: async (query) => totalsBy(periodSums(await settled()), query),
    getSpent: (query) => spentBy(db, query),
    getMimoriEvents: (traceId) => mimoriEventsOf(db, traceId),
    getMessageEvents: (spans) => messageEventsOf(db, spans),
    ...sqlWriter(db, splitter, onFindings),
    expire: (cutoffMs) => expire(db, cutoffMs),
    erase: (subject) => erase(db, subject).finally(() => splitter.histories.clear()),
    maintain: async () => indexText(await settled()),
    close: async () => {},
  };
  return store;
}
