import { ATTR_OPERATION, MODEL_OPERATIONS } from "../../../core/attributes.ts";
import type { TraceDetail } from "../../api-types.ts";
import { Findings } from "../../control/findings.ts";
import { among } from "../../database/bulk.ts";
import type { Database } from "../../database/database.ts";
import type { Attributes } from "../../span.ts";
import { spanFrom } from "../entry.ts";
import { summaryOf } from "../summaries.ts";

export async function resourcesOf(db: Database, ids: Iterable<string>): Promise<Map<string, Attributes>> {
  const query = db.selectFrom("resources").selectAll();
  const rows = await query.where(among(db, "id", ids)).execute();
  return new Map(rows.map(({ id, attributes }) => [id, JSON.parse(attributes)]));
}

export async function detailsOf(db: Database, traceIds: readonly string[]): Promise<TraceDetail[]> {
  const found = await db
    .selectFrom("traces")
    .selectAll()
    .where(among(db, "trace_id", traceIds))
    .execute();
  const byTraceId = new Map(found.map((row) => [row.trace_id, row]));
  const rows = [...new Set(traceIds)].flatMap((id) => byTraceId.get(id) ?? []);
  const details = rows.map((row): TraceDetail => ({ trace: summaryOf(row), spans: [], findings: [], uncounted: [] }));
  const byNumber = new Map(rows.map((row, place) => [row.id, details[place] as TraceDetail]));
  const stored = await db
    .selectFrom("spans")
    .select(["trace", "span_id", "parent_id", "covered", "resource", "body"])
    .where(among(db, "trace", byNumber.keys()))
    .execute();
  const resources = await resourcesOf(db, new Set(stored.map(({ resource }) => resource)));
  for (const row of stored) {
    const { trace, spans, uncounted } = byNumber.get(row.trace) as TraceDetail;
    const ids = { traceId: trace.trace_id, spanId: row.span_id, parentSpanId: row.parent_id };
    const span = spanFrom(row.body, { ...ids, resource: resources.get(row.resource) ?? {} });
    spans.push(span);
    if (row.covered && MODEL_OPERATIONS.has(span.attributes[ATTR_OPERATION])) uncounted.push(row.span_id);
  }
  for (const { spans } of details) {
    spans.sort((a, b) => a.startMs - b.startMs || b.endMs - a.endMs || (a.spanId < b.spanId ? -1 : 1));
  }

  const flagged = rows.filter(({ findings }) => findings > 0).map(({ id }) => id);
  if (flagged.length === 0) return details;
  const byId = new Map(details.map((detail) => [detail.trace.trace_id, detail]));
  const { findings } = await new Findings(db).find({ traces: flagged }, { limit: 2 ** 30 });
  for (const finding of findings.reverse()) byId.get(finding.trace_id)?.findings.push(finding);
  return details;
}
