/** MIMORI's own routes, so that its handlers and its command line work unchanged. */
import { z } from "zod";
import { notFound, parseJson, plainText, queryOf, Refusal, validated } from "../http.ts";
import { checkJsonSize } from "../ingest/limits.ts";
import { behaviorDiff } from "../mimori/behavior-diff.ts";
import { envelopeSchema, ingestEvents } from "../mimori/ingest.ts";
import { sessionEvents, withEvent } from "../mimori/session-events.ts";
import type { Routes } from "../services.ts";
import { findingFilter } from "./findings.ts";
import { label, page } from "./query.ts";

/** Above MIMORI's own megabyte, which a full batch from its client can pass. */
const MAX_BODY_BYTES = 16 * 1024 * 1024;

const detectionQuery = findingFilter.extend({ limit: page.limit });
const diffQuery = z.object({ baseline: label, candidate: label });

export const mimoriRoutes: Routes = (app, services, { agent, operator }) => {
  const { traces, control, bodyQueue, keys } = services;

  app.post("/api/ingest/event", agent, async (c) => {
    const receipt = await bodyQueue.take(c, MAX_BODY_BYTES, (body) => {
      checkJsonSize(body);
      const envelope = validated(envelopeSchema, parseJson(body));
      keys.charge(c.get("key"), envelope.events.length || 1);
      return ingestEvents(services, envelope);
    });
    return c.json(receipt, 202);
  });

  app.get("/api/sessions/:id/events", operator, async (c) => {
    const id = validated(plainText, c.req.param("id"));
    return c.json({ session_id: id, events: await sessionEvents(services, id) });
  });

  app.get("/api/detections", operator, async (c) => {
    const { limit, ...filter } = queryOf(c, detectionQuery);
    return c.json({ detections: (await control.findings.findRows(filter, limit)).map(withEvent) });
  });

  app.get("/api/behavior-diff", operator, async (c) => {
    const ids = queryOf(c, diffQuery);
    if (!ids.baseline || !ids.candidate) throw new Refusal(400, "missing_sessions", "Name a baseline and a candidate.");
    const [baseline, candidate] = [await traces.getSession(ids.baseline), await traces.getSession(ids.candidate)];
    if (!baseline || !candidate) throw notFound("session");
    const diff = await behaviorDiff(services, baseline.id, candidate.id);
    return c.json({ baseline, candidate, diff });
  });
};
