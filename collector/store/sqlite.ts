import * as attr from "../../core/attributes.ts";
import { openSqlite, type Sqlite } from "../../storage/sqlite.ts";
import type { SpanRecord, Totals, TraceSummary } from "../span.ts";

const MIGRATIONS = [
  `CREATE TABLE spans (
     trace_id TEXT NOT NULL, span_id TEXT NOT NULL, name TEXT NOT NULL, service TEXT, run_id TEXT,
     start_ms REAL NOT NULL, end_ms REAL NOT NULL, vetoed INTEGER NOT NULL,
     input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL, cost_usd REAL NOT NULL, record TEXT NOT NULL,
     PRIMARY KEY (trace_id, span_id))`,
];

const TOTALS = `count(*) AS spans, total(input_tokens) AS input_tokens, total(output_tokens) AS output_tokens,
  total(cost_usd) AS cost_usd`;

function toRow(span: SpanRecord): unknown[] {
  const { attributes, resource } = span;
  const billed = (key: string): number =>
    attr.MODEL_OPERATIONS.has(attributes[attr.ATTR_OPERATION]) ? Number(attributes[key]) || 0 : 0;
  return [
    span.traceId,
    span.spanId,
    span.name,
    resource[attr.ATTR_SERVICE_NAME]?.toString() ?? null,
    resource[attr.ATTR_RUN_ID]?.toString() ?? null,
    span.startMs,
    span.endMs,
    Number(attributes[attr.ATTR_GUARD_ACTION] === "deny"),
    billed(attr.ATTR_INPUT_TOKENS),
    billed(attr.ATTR_OUTPUT_TOKENS),
    billed(attr.ATTR_COST_USD),
    JSON.stringify(span),
  ];
}

export class TraceStore {
  private readonly database: Sqlite;

  constructor(file: string) {
    this.database = openSqlite(file, MIGRATIONS);
  }

  /** Durable once it returns. A span that is already stored is left as it is. */
  write(spans: readonly SpanRecord[]): void {
    const insert = this.database.prepare("INSERT OR IGNORE INTO spans VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    this.database.transaction(() => {
      for (const span of spans) insert.run(toRow(span));
    })();
  }

  stats(): Totals & { traces: number } {
    const query = this.database.prepare(`SELECT count(DISTINCT trace_id) AS traces, ${TOTALS} FROM spans`);
    return query.all()[0] as Totals & { traces: number };
  }

  /** Newest first. */
  traces(limit: number, runId?: string): TraceSummary[] {
    const query = this.database.prepare(
      `SELECT trace_id, name, service, min(start_ms) AS start_ms, total(vetoed) AS vetoes, ${TOTALS},
         (SELECT max(end_ms) FROM spans AS same WHERE same.trace_id = spans.trace_id) AS end_ms
       FROM spans WHERE ?1 IS NULL OR run_id = ?1 GROUP BY trace_id ORDER BY start_ms DESC LIMIT ?2`,
    );
    return query.all([runId ?? null, limit]) as TraceSummary[];
  }

  spans(traceId: string): SpanRecord[] {
    const query = this.database.prepare("SELECT record FROM spans WHERE trace_id = ? ORDER BY start_ms");
    return (query.all([traceId]) as { record: string }[]).map(({ record }) => JSON.parse(record));
  }

  close(): void {
    this.database.close();
  }
}
