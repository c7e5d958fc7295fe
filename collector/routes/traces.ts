import { z } from "zod";
import { filterOf } from "../analysis/selector.ts";
import {
  Agent,
  Overview,
  Session,
  SessionPage,
  SpanPage,
  Stats,
  TextPage,
  TotalsPage,
  TraceDetail,
  TracePage,
} from "../api-types.ts";
import { notFound, plainText, Refusal } from "../http.ts";
import type { Routes } from "../route.ts";
import { oneWithPrefix } from "../store/trace-id.ts";
import type { PeriodQuery } from "../store/trace-store.ts";
import { MAX_TEXTS_ASKED } from "../texts/read-traces.ts";
import { label, page, time } from "./query.ts";
import { streamedJson, traceJson, tracesJson } from "./whole-traces.ts";

const TRACE_ID_CHARS = 32;
const DAY_MS = 86_400_000;
const least = z.coerce.number().min(0).optional();

const SORTS = ["time", "cost", "duration", "tokens"] as const;
const groupSort = z.enum([...SORTS, "runs"]).default("time");

const traceQuery = z.object({
  ...page,
  sort: z.enum(SORTS).default("time"),
  q: label,
  all: z.stringbool().optional(),
  select: label,
  agent: label,
  session: label,
  session_id: label,
  user: label,
  tenant: label,
  service: label,
  version: label,
  run: label,
  tool: label,
  model: label,
  has: z.enum(["errors", "vetoes", "findings"]).optional(),
  from: time,
  to: time,
  min_ms: least,
  min_usd: least,
  feedback: z.enum(["any", "down", "up"]).optional(),
  feedback_name: label,
  max_score: z.coerce.number().optional(),
});
const periodQuery = z.object({ from: time, to: time, agent: label });
const totalsQuery = periodQuery.extend({
  by: z.enum(["agent", "model", "tool", "user", "tenant"]),
  sort: z.enum(["cost", "tokens", "duration", "calls"]).default("cost"),
  limit: page.limit,
});
const sessionQuery = z.object({ ...page, sort: groupSort, agent: label, user: label, tenant: label });
const traceIds = z.array(plainText).max(1000);
const spansBody = z.object({ ids: traceIds, cursor: plainText.optional() });
const textsBody = z.object({ ids: z.array(plainText).max(MAX_TEXTS_ASKED) });

/** The last day, unless the query says otherwise. */
function periodOf(query: z.output<typeof periodQuery>): PeriodQuery {
  const { to = Date.now(), from = Math.max(0, to - DAY_MS), agent } = query;
  if (from >= to) throw new Refusal(400, "invalid_request", "from: must be before to.");
  return { from, to, agent };
}

export const traceRoutes: Routes = (route, { traces }) => {
  const access = "viewer";
  const wholeId = async (start: string): Promise<string> =>
    (await oneWithPrefix(start, (prefix, limit) => traces.findByIdPrefix(prefix, limit))).trace_id;

  route("GET /api/stats", { access, summary: "Add up all that is stored", answer: Stats }, () => traces.getStats());

  route("GET /api/overview", { access, summary: "Chart a period", answer: Overview, query: periodQuery }, ({ query }) =>
    traces.getOverview(periodOf(query)),
  );

  route(
    "GET /api/totals",
    {
      access,
      summary: "Add up a period by agent, model, tool, user or tenant",
      answer: TotalsPage,
      query: totalsQuery,
    },
    ({ query }) => traces.getTotals({ ...query, ...periodOf(query) }),
  );

  route(
    "GET /api/traces",
    { access, summary: "List or search runs", answer: TracePage, query: traceQuery },
    async ({ query }) => {
      const { limit, cursor, sort, select, ...filter } = query;
      const selected = select === undefined ? {} : await filterOf(traces, select);
      return traces.findTraces({ ...filter, ...selected }, { limit, cursor, sort });
    },
  );

  route(
    "GET /api/traces/:id",
    { access, summary: "Read a trace, by its id or the start of it", answer: TraceDetail },
    async ({ params }) => streamedJson(traceJson(traces, await wholeId(params.id))),
  );

  route(
    "POST /api/trace-details",
    {
      access,
      summary: "Read several traces whole",
      answer: z.object({ traces: z.array(TraceDetail) }),
      body: z.object({ ids: traceIds }),
    },
    ({ body }) => streamedJson(tracesJson(traces, body.ids)),
  );

  route(
    "POST /api/spans",
    {
      access,
      summary: "Read a page of some traces' spans, with refs for their long texts",
      answer: SpanPage,
      body: spansBody,
    },
    async ({ body: { ids, cursor } }) => {
      const isPrefix = ids.length === 1 && ids[0]?.length !== TRACE_ID_CHARS;
      return traces.getSpans(isPrefix ? [await wholeId(ids[0] as string)] : ids.map((id) => id.toLowerCase()), cursor);
    },
  );

  route(
    "POST /api/texts",
    { access, summary: "Read the texts that spans refer to", answer: TextPage, body: textsBody },
    ({ body }) => traces.getTexts(body.ids),
  );

  route(
    "GET /api/agents",
    {
      access,
      summary: "List agents",
      answer: z.object({ agents: z.array(Agent) }),
      query: z.object({ sort: groupSort }),
    },
    async ({ query }) => ({
      agents: await traces.findAgents(query.sort),
    }),
  );

  route(
    "GET /api/sessions",
    { access, summary: "List sessions", answer: SessionPage, query: sessionQuery },
    ({ query }) => traces.findSessions(query, query),
  );

  route(
    "GET /api/agents/:id/sessions",
    { access, summary: "List an agent's sessions", answer: SessionPage, query: sessionQuery.omit({ agent: true }) },
    async ({ params, query }) => {
      const agent = await traces.getAgent(params.id);
      if (!agent) throw notFound("agent");
      return traces.findSessions({ ...query, agent: agent.name }, query);
    },
  );

  route("GET /api/sessions/:id", { access, summary: "Read a session", answer: Session }, async ({ params }) => {
    const session = await traces.getSession(params.id);
    if (!session) throw notFound("session");
    return session;
  });
};
