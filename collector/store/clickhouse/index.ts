import type { FindingsHook } from "../../control/finding-writes.ts";
import type { Findings } from "../../control/findings.ts";
import { withLeases } from "../../control/leases.ts";
import type { Database } from "../../database/database.ts";
import { readTraces } from "../../texts/read-traces.ts";
import { groupCommit } from "../group-commit.ts";
import { overviewOf, totalsBy } from "../overview.ts";
import type { TraceEditor, TraceStore } from "../trace-store.ts";
import { openClickHouse } from "./connection.ts";
import { ClickHouseEditor } from "./editor.ts";
import { readMessageEvents, readMimoriEvents } from "./events.ts";
import { erase, expire } from "./removal.ts";
import { findAgents, findSessions, getAgent, getSession } from "./sessions.ts";
import { readSpans } from "./spans.ts";
import { StoredTraces } from "./stored-trace.ts";
import { readTexts } from "./texts.ts";
import { periodSums, spentBy, statsOf } from "./totals.ts";
import { findByIdPrefix, findTraces } from "./traces.ts";

/** ClickHouse makes a part of each insert, and does best with few. */
const MAX_SPANS_PER_INSERT = 10_000;

/** Traces in ClickHouse, with their findings in the control store's `db`. */
export async function clickHouseTraceStore(
  location: string,
  db: Database,
  findings: Findings,
  onFindings?: FindingsHook,
): Promise<TraceStore> {
  const house = await openClickHouse(location);
  const parts = { house, db, findings, onFindings, stored: new StoredTraces(house) };

  async function write<Result>(traceIds: readonly string[], work: (editor: TraceEditor) => Promise<Result>) {
    const editor = new ClickHouseEditor(parts, await parts.stored.read(traceIds));
    const result = await work(editor);
    await editor.save();
    return result;
  }

  const store: TraceStore = {
    findTraces: (filter, page) => findTraces(house, filter, page),
    findByIdPrefix: (prefix, limit) => findByIdPrefix(house, prefix, limit),
    getSpans: (traceIds, cursor) => readSpans(parts, traceIds, cursor),
    getTexts: (ids) => readTexts(house, ids),
    getTraces: (traceIds) => readTraces(store, traceIds),
    findAgents: (sort) => findAgents(house, sort),
    getAgent: (id) => getAgent(house, id),
    findSessions: (filter, page) => findSessions(house, filter, page),
    getSession: (id) => getSession(house, id),
    getStats: () => statsOf(house),
    getOverview: (period) => overviewOf(periodSums(house), findings, period),
    getTotals: (query) => totalsBy(periodSums(house), query),
    getSpent: (query) => spentBy(house, query),
    getMimoriEvents: (traceId) => readMimoriEvents(house, traceId),
    getMessageEvents: (spans) => readMessageEvents(house, spans),
    append: groupCommit(
      (entries) =>
        write(
          entries.map(({ span }) => span.traceId),
          (editor) => editor.add(entries),
        ),
      MAX_SPANS_PER_INSERT,
    ),
    edit: (traceIds, work) => withLeases(db, traceIds, () => write(traceIds, work)),
    expire: (cutoffMs) => expire(house, db, cutoffMs),
    erase: (subject) => erase(house, db, subject),
    maintain: async () => false,
    close: () => house.close(),
  };
  return store;
}
