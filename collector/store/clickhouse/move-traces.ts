/** Traces that `--db` held before `--traces` was given would be out of sight, and out of reach of erasure. */
import { warn } from "../../../core/log.ts";
import { batchesOf } from "../../analysis/batches.ts";
import type { TraceSummary } from "../../api-types.ts";
import type { Findings } from "../../control/findings.ts";
import type { Database } from "../../database/database.ts";
import { purge } from "../../database/purge.ts";
import { MIMORI_SCOPE } from "../../mimori/spans.ts";
import { Histories } from "../../texts/histories.ts";
import { Splitter } from "../../texts/split.ts";
import { entryFor } from "../entry.ts";
import type { TraceStore } from "../trace-store.ts";
import { numbersOf, saveLabels } from "./flagged.ts";

const PAGE = 1000;
const REPORT_MS = 5000;

/** Findings keep their rows, and so their status. Answers with their traces' new numbers. */
function handOverFindings(db: Database, traces: readonly TraceSummary[]): Promise<number[]> {
  const flagged = traces.filter(({ findings }) => findings > 0);
  const traceIds = flagged.map(({ trace_id }) => trace_id);
  return db.transaction().execute(async (tx) => {
    await saveLabels(
      tx,
      flagged.map((trace) => ({ row: { ...trace, received_ms: Date.now() }, version: 0 })),
    );
    const numbers = await numbersOf(tx, traceIds);
    for (const { id, trace_id } of numbers) {
      const before = tx.selectFrom("traces").select("id").where("trace_id", "=", trace_id);
      await tx.updateTable("findings").set({ trace: id }).where("trace", "=", before).execute();
    }
    return numbers.map(({ id }) => id);
  });
}

async function copy(db: Database, findings: Findings, from: TraceStore, to: TraceStore, traces: TraceSummary[]) {
  const traceIds = traces.map(({ trace_id }) => trace_id);
  const found = await findings.findRows({ traces: await handOverFindings(db, traces) }, 2 ** 30);
  const details = await from.getTraces(traceIds);
  const splitter = new Splitter(new Histories());
  await to.edit(traceIds, async (editor) => {
    for (const { trace, spans } of details) {
      await editor.add(spans.map((span) => ({ ...entryFor(span, splitter), findings: [] })));
      if (spans[0]?.scope === MIMORI_SCOPE) await editor.putMimoriEvents(await from.getMimoriEvents(trace.trace_id));
    }
    for (const { trace_id, agent: _, session: __, ...finding } of found) await editor.flag(trace_id, finding);
  });
}

/** Nothing is removed until all is copied, so a move that is cut short starts again and loses nothing. */
export async function moveTraces(db: Database, findings: Findings, from: TraceStore, to: TraceStore): Promise<void> {
  const last = await db.selectFrom("traces").select("received_ms").orderBy("received_ms", "desc").limit(1).execute();
  if (!last[0]) return;
  let [moved, reportedAt] = [0, -Infinity];
  for (let cursor: string | null | undefined; cursor !== null; ) {
    const page = await from.findTraces({ all: true }, { limit: PAGE, cursor });
    for (const traces of batchesOf(page.traces)) {
      if (performance.now() - reportedAt > REPORT_MS) {
        warn(`moving the traces in --db to ClickHouse: ${moved} so far.`);
        reportedAt = performance.now();
      }
      await copy(db, findings, from, to, traces);
      moved += traces.length;
    }
    cursor = page.next;
  }
  while (await from.expire(last[0].received_ms + 1));
  await purge(db);
  warn(`moved ${moved} traces to ClickHouse.`);
}
