/** Erases a subject from all that a collector keeps, but for the audit log and the stops. Safe to repeat. */

import { type Expression, type SqlBool, sql } from "kysely";
import { envText } from "../../core/settings.ts";
import { Target } from "../../guards/erasure/target.ts";
import { tableIn } from "../approvals/rows.ts";
import { among } from "../database/bulk.ts";
import { type Database, touch } from "../database/database.ts";
import { purge } from "../database/purge.ts";
import { feedbackIn } from "../feedback/store.ts";
import { Refusal, refuseBareMask } from "../http.ts";
import { storedIds } from "../ingest/scrub.ts";
import type { Notice } from "../notices/notice.ts";
import type { Services } from "../services.ts";
import type { Subject, TraceReader } from "../store/trace-store.ts";
import type { Erased } from "./types.ts";

const PAGE = 1000;
const COLUMNS = { user: "user_id", session: "session_id", tenant: "tenant", trace: "trace_id" } as const;

const WITHDRAWN = {
  status: "withdrawn",
  arguments: "null",
  reasons: "[]",
  search_text: "",
  user_id: null,
  tenant: null,
  session_id: null,
  call_id: null,
  trace_id: null,
  span_id: null,
  note: null,
  notice_due_ms: null,
} as const;

/** What a row of the control store, or a notice, must have to be the subject's. */
type Fields = readonly (readonly [column: (typeof COLUMNS)[keyof typeof COLUMNS], value: string])[];

const fieldsOf = (subject: Subject): Fields =>
  Object.entries(subject).map(([kind, value]) => [COLUMNS[kind as "user"], value]);

async function runsOf(traces: TraceReader, subject: Subject): Promise<{ ids: string[]; sessions: Set<string> }> {
  const [ids, sessions] = [[] as string[], new Set<string>()];
  if ("trace" in subject) return { ids: [subject.trace], sessions };
  for (let cursor: string | undefined; ; ) {
    const { traces: found, next } = await traces.findTraces({ ...subject, all: true }, { limit: PAGE, cursor });
    for (const { trace_id, session } of found) {
      ids.push(trace_id);
      if (session !== null) sessions.add(session);
    }
    if (next === null) return { ids, sessions };
    cursor = next;
  }
}

async function eraseNotices(tx: Database, fields: Fields, traceIds: ReadonlySet<unknown>): Promise<void> {
  const waiting = await tx.selectFrom("deliveries").select(["id", "notice"]).where("notice", "is not", null).execute();
  const ids = waiting.flatMap(({ id, notice }) => {
    const { facts }: Notice = JSON.parse(notice as string);
    return traceIds.has(facts.trace_id) || fields.every(([column, value]) => facts[column] === value) ? id : [];
  });
  await tx
    .deleteFrom("deliveries")
    .where(among(tx, "id", ids))
    .execute();
}

function eraseControl(db: Database, fields: Fields, traceIds: readonly string[]): Promise<[number, number]> {
  const named = sql.join(
    fields.map(([column, value]) => sql`${sql.ref(column)} = ${value}`),
    sql` AND `,
  );
  const isTheirs: Expression<SqlBool> = sql`((${named}) OR ${among(db, "trace_id", traceIds)})`;
  return db.transaction().execute(async (tx) => {
    // A call that still waits would open its request again, arguments and all, if it found none.
    const open = tableIn(tx).updateTable("approvals").set(WITHDRAWN).where("status", "in", ["pending", "approved"]);
    const approvals = [
      ...(await open.where(isTheirs).returning("id").execute()),
      ...(await tableIn(tx).deleteFrom("approvals").where(isTheirs).returning("id").execute()),
    ];
    const ids = approvals.map(({ id }) => id);
    await tx
      .deleteFrom("deliveries")
      .where(among(tx, "approval", ids))
      .execute();
    await eraseNotices(tx, fields, new Set(traceIds));
    const feedback = await feedbackIn(tx).deleteFrom("feedback").where(isTheirs).returning("id").execute();
    for (const topic of ["approvals", "traces"]) await touch(tx, topic);
    return [approvals.length, feedback.length];
  });
}

export async function erase({ db, traces, ingest, decisions, options }: Services, subject: Subject): Promise<Erased> {
  for (const id of Object.values(subject)) refuseBareMask(id);
  // A call that is still open would write its span again when its result came.
  const target = new Target(subject);
  decisions.forget(target);
  await decisions.spans.forceFlush();
  const { ids, sessions } = await runsOf(traces, subject);
  // Rows that only a trace ties to the subject go first, so that an erasure which is cut short can still find them.
  let [approvals, feedback] = await eraseControl(db, fieldsOf(subject), ids);
  const { traces: erased } = await traces.erase(subject);
  ingest.forget();
  // Feedback has its ids masked, as traces do.
  const [moreApprovals, moreFeedback] = await eraseControl(db, fieldsOf(storedIds(subject)), erased);
  approvals += moreApprovals;
  feedback += moreFeedback;
  // A trace store in the same file has just purged it.
  if (moreApprovals + moreFeedback > 0 || (options.traces ?? envText("BELAY_TRACES"))) await purge(db);
  for (const id of [...ids, ...erased]) target.traces.add(id);
  for (const id of sessions) target.addSession(id);
  const failed = (await decisions.eraseStores(target)).find(({ problem }) => problem);
  if (failed)
    throw new Refusal(
      409,
      "not_erased",
      `Traces are erased, but not the store of the collector's policy: ${failed.problem}`,
    );
  return { traces: erased.length, approvals, feedback, trace_ids: erased, sessions: [...sessions] };
}
