/**
 * Feedback is kept in the control store, beside its run and not in it. So it may come before the run or days after,
 * and changes none of the run's figures.
 */

import type { Kysely } from "kysely";
import * as attr from "../../core/attributes.ts";
import * as evaluation from "../../core/evaluation.ts";
import { redact } from "../../core/redaction/index.ts";
import { among } from "../database/bulk.ts";
import { type Database, touch } from "../database/database.ts";
import { Refusal } from "../http.ts";
import { derivedId } from "../ids.ts";
import { storedId } from "../ingest/scrub.ts";
import type { Attributes, LogRecord, SpanRecord } from "../span.ts";
import { labelOf, nameOf } from "../store/span-facts.ts";
import type { FeedbackFilter, RunFeedback } from "./types.ts";

const MAX_COMMENT_CHARS = 4000;
const MAX_FILTERED_RUNS = 50_000;
const ROWS_AT_ONCE = 500;

export interface FeedbackRow extends Omit<RunFeedback, "user"> {
  trace_id: string;
  id: string;
  user_id: string | null;
  tenant: string | null;
  session_id: string | null;
}

export const feedbackIn = (db: Database) => db as unknown as Kysely<{ feedback: FeedbackRow }>;

/** A span that only carries feedback, as `feedback()` sends it. */
export function isFeedback({ name, events }: SpanRecord): boolean {
  return name === evaluation.EVENT_EVALUATION && events[0]?.name === evaluation.EVENT_EVALUATION;
}

function rowOf(traceId: string, source: unknown, attributes: Attributes, time_ms: number): FeedbackRow {
  const text = (key: string, maxChars?: number): string | null => {
    const value = attributes[key];
    return labelOf(typeof value === "string" ? redact(value) : value, maxChars) ?? null;
  };
  const id = (key: string): string | null => {
    const value = attributes[key];
    return labelOf(typeof value === "string" ? storedId(value, key) : value) ?? null;
  };
  const name = nameOf(text(evaluation.ATTR_EVALUATION_NAME)) ?? "feedback";
  const [user_id, tenant] = [id(attr.ATTR_USER_ID), id(attr.ATTR_TENANT_ID)];
  const score = attributes[evaluation.ATTR_EVALUATION_SCORE];
  return {
    trace_id: traceId,
    // A user who changes their mind replaces their score.
    id: derivedId(24, name, user_id === null ? source : [user_id, tenant]),
    name,
    score: Number.isFinite(score) ? (score as number) : null,
    label: text(evaluation.ATTR_EVALUATION_LABEL),
    comment: text(evaluation.ATTR_EVALUATION_COMMENT, MAX_COMMENT_CHARS),
    user_id,
    tenant,
    session_id: id(attr.ATTR_CONVERSATION_ID),
    time_ms,
  };
}

export class Feedback {
  private readonly db: Database;

  constructor(db: Database) {
    this.db = db;
  }

  addSpans(spans: readonly SpanRecord[]): Promise<void> {
    return this.add(
      spans.map(({ traceId, spanId, attributes, events, startMs }) =>
        rowOf(traceId, spanId, { ...attributes, ...events[0]?.attributes }, startMs || Date.now()),
      ),
    );
  }

  /** Other SDKs send the event as a log record. */
  addLogs(records: readonly LogRecord[]): Promise<void> {
    return this.add(
      records
        .filter(({ name, attributes }) => (name || attributes["event.name"]) === evaluation.EVENT_EVALUATION)
        .map(({ traceId, spanId, attributes }) => rowOf(traceId, [spanId, attributes], attributes, Date.now())),
    );
  }

  /** By trace, oldest first. */
  async of(traceIds: readonly string[]): Promise<Map<string, RunFeedback[]>> {
    const found = new Map<string, RunFeedback[]>();
    if (traceIds.length === 0) return found;
    const query = feedbackIn(this.db).selectFrom("feedback").selectAll();
    const rows = await query.where(among(this.db, "trace_id", traceIds)).execute();
    for (const { trace_id, name, score, label, comment, user_id, time_ms } of rows.sort(
      (a, b) => a.time_ms - b.time_ms,
    )) {
      const given = found.get(trace_id) ?? [];
      given.push({ name, score, label, comment, user: user_id, time_ms });
      found.set(trace_id, given);
    }
    return found;
  }

  /** `from` is when the earliest run of interest began. Its feedback came later. */
  async traceIds({ feedback, feedback_name, max_score }: FeedbackFilter, from?: number): Promise<string[]> {
    let query = feedbackIn(this.db).selectFrom("feedback").select("trace_id").distinct();
    if (feedback === "down" || feedback === "up") query = query.where("score", feedback === "up" ? ">" : "<=", 0);
    if (feedback_name !== undefined) query = query.where("name", "=", feedback_name);
    if (max_score !== undefined) query = query.where("score", "<=", max_score);
    if (from !== undefined) query = query.where("time_ms", ">=", from);
    const rows = await query.limit(MAX_FILTERED_RUNS + 1).execute();
    if (rows.length <= MAX_FILTERED_RUNS) return rows.map(({ trace_id }) => trace_id);
    const advice = "Start the range later, or name the feedback.";
    throw new Refusal(400, "too_many_runs", `Over ${MAX_FILTERED_RUNS} runs have such feedback. ${advice}`);
  }

  async expire(cutoffMs: number): Promise<void> {
    await feedbackIn(this.db).deleteFrom("feedback").where("time_ms", "<", cutoffMs).execute();
  }

  private async add(given: FeedbackRow[]): Promise<void> {
    if (given.length === 0) return;
    // PostgreSQL refuses a statement that changes one row twice.
    const latest = new Map(given.sort((a, b) => a.time_ms - b.time_ms).map((row) => [row.trace_id + row.id, row]));
    for (const rows = [...latest.values()]; rows.length > 0; ) {
      await feedbackIn(this.db)
        .insertInto("feedback")
        .values(rows.splice(0, ROWS_AT_ONCE))
        .onConflict((conflict) =>
          conflict
            .columns(["trace_id", "id"])
            .doUpdateSet(({ ref }) => ({
              score: ref("excluded.score"),
              label: ref("excluded.label"),
              comment: ref("excluded.comment"),
              time_ms: ref("excluded.time_ms"),
            }))
            .whereRef("excluded.time_ms", ">=", "feedback.time_ms"),
        )
        .execute();
    }
    await touch(this.db, "traces");
  }
}
