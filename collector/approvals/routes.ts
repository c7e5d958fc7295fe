import type { Context } from "hono";
import { z } from "zod";
import { MAX_TIMER_SECONDS } from "../../guards/limits/runner/timers.ts";
import { APPROVAL_STATUSES } from "../../guards/tools/approval/wire.ts";
import type { Log } from "../access/audit-log.ts";
import { parseBody } from "../decisions/wire.ts";
import { jsonOf, plainText } from "../http.ts";
import type { Routes } from "../route.ts";
import { time } from "../routes/query.ts";
import type { Env } from "../services.ts";
import { conversationOf } from "./conversation.ts";
import { acknowledgeNotices, claimNotices, MAX_NOTICES } from "./notices.ts";
import type { Asker } from "./rows.ts";
import { Approval, ApprovalPage, AskAnswer, ConversationSoFar, DecisionNotice } from "./types.ts";

const label = plainText.max(1000);

const askSchema = z.object({
  tool: label.min(1),
  arguments: plainText,
  reasons: z.array(z.string().max(10_000)).max(100),
  timeout_ms: z
    .int()
    .min(1)
    .max(MAX_TIMER_SECONDS * 1000),
  digest: label.min(1).optional(),
  user_id: label.optional(),
  tenant: label.optional(),
  agent: label.optional(),
  session_id: label.optional(),
  call_id: label.optional(),
  trace_id: label.optional(),
  span_id: label.optional(),
});
const waitSchema = z.object({ wait: z.coerce.number().int().min(0).max(60).default(0) });
const useSchema = z.object({ call: z.uuid() });
const noticesSchema = z.object({ acknowledged: z.array(z.uuid()).max(MAX_NOTICES).default([]) });
const listSchema = z.object({
  status: z.enum([...APPROVAL_STATUSES, "settled", "all"]).default("pending"),
  q: label.optional().describe("Words to find in the tool, arguments, reasons, user, agent, decider or note"),
  from: time,
  before: time.describe("A `created_ms`"),
  limit: z.coerce.number().int().min(1).max(500).default(100),
  cursor: z.string().optional(),
});
const decisionSchema = z.object({
  note: label.optional(),
  by: label
    .trim()
    .optional()
    .describe("A name for the log to keep as `on_behalf_of`. The decider is always the caller"),
});

const asAgent = { access: "agent", params: z.object({ id: z.uuid().toLowerCase() }) } as const;
const askerOf = (c: Context<Env>): Asker => ({ keyId: c.get("key")?.id, keyName: c.get("key")?.name });

/** Splices in the agent's own text of the arguments, since a parsed number loses digits. */
function jsonText({ arguments: _, ...rest }: Approval): string {
  return `${JSON.stringify(rest).slice(0, -1)},"arguments":${rest.arguments_text}}`;
}

const sendJson = (c: Context, text: string): Response => c.body(text, 200, { "content-type": "application/json" });

/** An agent may ask, wait, use a decision and withdraw. It cannot read a request, or decide. */
export const askingRoutes: Routes = (route, { approvals, db, keys, stopping }) => {
  route(
    "PUT /v1/approvals/:id",
    {
      ...asAgent,
      summary: "Open or join a request for approval, and wait for the decision",
      query: waitSchema,
      rawBody: { "application/json": askSchema },
      answer: AskAnswer,
    },
    async ({ params, query: { wait } }, c) => {
      keys.charge(c.get("key"), 1);
      const ask = await jsonOf(c, askSchema);
      parseBody(ask.arguments);
      const id = await approvals.ask(params.id, ask, askerOf(c));
      const over = new AbortController();
      const stop = (): void => over.abort();
      const timer = setTimeout(stop, wait * 1000);
      const { outgoing } = c.env;
      if (wait === 0 || stopping.aborted || outgoing.closed) stop();
      stopping.addEventListener("abort", stop, { signal: over.signal });
      outgoing.once("close", stop);
      try {
        const answer = await approvals.wait(id, over.signal);
        if (outgoing.closed && !stopping.aborted) await approvals.leave(id, askerOf(c));
        return answer;
      } finally {
        clearTimeout(timer);
        stop();
      }
    },
  );
  route("DELETE /v1/approvals/:id", { ...asAgent, summary: "Withdraw a request", status: 204 }, ({ params }, c) =>
    approvals.withdraw(params.id, askerOf(c)),
  );
  route(
    "POST /v1/approvals/:id/leave",
    { ...asAgent, summary: "Say that the caller has stopped waiting", status: 204 },
    ({ params }, c) => approvals.leave(params.id, askerOf(c)),
  );
  route(
    "POST /v1/approvals/:id/use",
    {
      ...asAgent,
      summary: "Take the decision for one call",
      query: useSchema,
      answer: z.object({ used: z.boolean() }),
    },
    async ({ params, query }, c) => ({ used: await approvals.use(params.id, query.call, askerOf(c)) }),
  );
  route(
    "POST /v1/approvals/:id/release",
    { ...asAgent, summary: "Give back the approval that a call took", query: useSchema, status: 204 },
    ({ params, query }, c) => approvals.release(params.id, query.call, askerOf(c)),
  );
  route(
    "POST /v1/approvals/notices",
    {
      access: "agent",
      summary: "Claim decisions that no call waited for, and acknowledge those of the last answer within 30 seconds",
      body: noticesSchema,
      answer: z.object({ approvals: z.array(DecisionNotice) }),
    },
    async ({ body }, c) => {
      await acknowledgeNotices(db, body.acknowledged, askerOf(c));
      return { approvals: await claimNotices(db, askerOf(c)) };
    },
  );
};

export const approvalRoutes: Routes = (route, { approvals, traces }) => {
  route(
    "GET /api/approvals",
    { access: "viewer", summary: "List and search held calls, newest first", query: listSchema, answer: ApprovalPage },
    async ({ query: { limit, cursor, ...filter } }, c) => {
      const page = await approvals.list(filter, limit, cursor);
      return sendJson(c, `{"approvals":[${page.approvals.map(jsonText)}],"next":${JSON.stringify(page.next)}}`);
    },
  );
  route(
    "GET /api/approvals/:id",
    { access: "viewer", summary: "Get a held call, by its id or the start of one", answer: Approval },
    async ({ params }, c) => sendJson(c, jsonText(await approvals.get(params.id))),
  );
  route(
    "GET /api/approvals/:id/conversation",
    {
      access: "viewer",
      summary: "Get the runs that led to a held call, up to its decision",
      answer: ConversationSoFar,
    },
    async ({ params }) => conversationOf(traces, await approvals.get(params.id)),
  );
  for (const [verb, status, summary] of [
    ["approve", "approved", "Let a held call run, once"],
    ["deny", "denied", "Refuse a held call"],
  ] as const) {
    route(
      `POST /api/approvals/:id/${verb}`,
      { access: "approver", summary, logs: `approval.${verb}`, body: decisionSchema, answer: Approval },
      async ({ params, body: { note, by }, log }, c) => {
        const logWithClaim: Log = (id, details, tx) => log(id, { ...details, on_behalf_of: by }, tx);
        const decision = { status, note, by: c.get("operator").name };
        return sendJson(c, jsonText(await approvals.decide(params.id, decision, logWithClaim)));
      },
    );
  }
};
