import { z } from "zod";
import { filterOf } from "../analysis/selector.ts";
import { jsonOf, notFound, plainText, queryOf, Refusal, validated } from "../http.ts";
import type { Routes } from "../services.ts";
import { oneWithPrefix } from "../store/trace-id.ts";
import { label, page, time } from "./query.ts";

const DAY_MS = 86_400_000;
const least = z.coerce.number().min(0).optional();

const traceQuery = z.object({
  ...page,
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
});
const overviewQuery = z.object({ from: time, to: time, agent: label });
const sessionQuery = z.object({ ...page, agent: label });

export const traceRoutes: Routes = (app, { traces }, { operator }) => {
  app.get("/api/stats", operator, async (c) => c.json(await traces.getStats()));

  app.get("/api/overview", operator, async (c) => {
    const { to = Date.now(), from = Math.max(0, to - DAY_MS), agent } = queryOf(c, overviewQuery);
    if (from >= to) throw new Refusal(400, "invalid_request", "from: must be before to.");
    return c.json(await traces.getOverview({ from, to, agent }));
  });

  app.get("/api/traces", operator, async (c) => {
    const { limit, cursor, select, ...filter } = queryOf(c, traceQuery);
    const selected = select === undefined ? {} : await filterOf(traces, select);
    return c.json(await traces.findTraces({ ...filter, ...selected }, { limit, cursor }));
  });

  app.get("/api/traces/:id", operator, async (c) => {
    const { trace_id } = await oneWithPrefix(c.req.param("id"), (prefix, limit) =>
      traces.findByIdPrefix(prefix, limit),
    );
    const [detail] = await traces.getTraces([trace_id]);
    if (!detail) throw notFound("trace");
    return c.json(detail);
  });

  app.post("/api/trace-details", operator, async (c) => {
    const { ids } = await jsonOf(c, z.object({ ids: z.array(plainText).max(1000) }));
    const details = await traces.getTraces(ids);
    return c.json({ traces: details.sort((a, b) => a.trace.start_ms - b.trace.start_ms) });
  });

  app.get("/api/agents", operator, async (c) => c.json({ agents: await traces.findAgents() }));

  app.on("GET", ["/api/sessions", "/api/agents/:id/sessions"], operator, async (c) => {
    const { limit, cursor, agent } = queryOf(c, sessionQuery);
    const id = validated(label, c.req.param("id"));
    const named = id === undefined ? { name: agent } : await traces.getAgent(id);
    if (!named) throw notFound("agent");
    return c.json(await traces.findSessions({ agent: named.name }, { limit, cursor }));
  });

  app.get("/api/sessions/:id", operator, async (c) => {
    const session = await traces.getSession(validated(plainText, c.req.param("id")));
    if (!session) throw notFound("session");
    return c.json(session);
  });
};
