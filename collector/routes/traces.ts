import { z } from "zod";
import type { TraceDetail } from "../api-types.ts";
import { notFound, plainText, queryOf, Refusal, validated } from "../http.ts";
import type { Routes } from "../services.ts";
import { findFindings } from "../store/findings.ts";
import { overviewOf, statsOf } from "../store/overview.ts";
import { agentNameOf, findSession, findSessions, listAgents } from "../store/sessions.ts";
import { findTraces, type StoredTrace, summaryOf, traceRowOf, withSpans } from "../store/traces.ts";
import { label, page, time } from "./query.ts";

const DAY_MS = 86_400_000;
const least = z.coerce.number().min(0).optional();

const traceQuery = z.object({
  ...page,
  q: label,
  agent: label,
  session: label,
  session_id: label,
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

export const traceRoutes: Routes = (app, { db }, { operator }) => {
  app.get("/api/stats", operator, async (c) => c.json(await statsOf(db)));

  app.get("/api/overview", operator, async (c) => {
    const { to = Date.now(), from = Math.max(0, to - DAY_MS), agent } = queryOf(c, overviewQuery);
    if (from >= to) throw new Refusal(400, "invalid_request", "from: must be before to.");
    return c.json(await overviewOf(db, from, to, agent));
  });

  app.get("/api/traces", operator, async (c) => {
    const { limit, cursor, ...filter } = queryOf(c, traceQuery);
    return c.json(await findTraces(db, filter, limit, cursor));
  });

  app.get("/api/traces/:id", operator, async (c) => {
    const row = await traceRowOf(db, c.req.param("id"));
    const [{ spans, uncounted }] = (await withSpans(db, [row])) as [StoredTrace];
    const { findings } = await findFindings(db, { trace: row.id }, row.findings + 1);
    return c.json({ trace: summaryOf(row), spans, findings, uncounted } satisfies TraceDetail);
  });

  app.get("/api/agents", operator, async (c) => c.json({ agents: await listAgents(db) }));

  app.on("GET", ["/api/sessions", "/api/agents/:id/sessions"], operator, async (c) => {
    const { limit, cursor, agent } = queryOf(c, sessionQuery);
    const id = validated(label, c.req.param("id"));
    return c.json(await findSessions(db, limit, id === undefined ? agent : await agentNameOf(db, id), cursor));
  });

  app.get("/api/sessions/:id", operator, async (c) => {
    const session = await findSession(db, validated(plainText, c.req.param("id")));
    if (!session) throw notFound("session");
    return c.json(session);
  });
};
