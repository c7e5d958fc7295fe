/** MIMORI's own routes, so that its handlers and its command line work unchanged. */

import { z } from "zod";
import { notFound, parseJson, Refusal, validated } from "../http.ts";
import { checkJsonSize } from "../ingest/limits.ts";
import { behaviorDiff } from "../mimori/behavior-diff.ts";
import { envelopeSchema, ingestEvents } from "../mimori/ingest.ts";
import { sessionEventsJson, withEvent } from "../mimori/session-events.ts";
import type { Routes } from "../route.ts";
import { findingFilter } from "./findings.ts";
import { label, page } from "./query.ts";
import { streamedJson } from "./whole-traces.ts";

/** Above MIMORI's own megabyte, which a full batch from its client can pass. */
const MAX_BODY_BYTES = 16 * 1024 * 1024;

const detectionQuery = findingFilter.extend({ limit: page.limit });
const diffQuery = z.object({ baseline: label, candidate: label });

const answer = z.looseObject({}).describe("In the shape that MIMORI's own API gives");

export const mimoriRoutes: Routes = (route, services) => {
  const { traces, control, bodyQueue, keys } = services;

  route(
    "POST /api/ingest/event",
    {
      access: "agent",
      summary: "Store a batch of MIMORI's events",
      rawBody: { "application/json": envelopeSchema },
      answer,
      status: 202,
    },
    (_, c) =>
      bodyQueue.take(c, MAX_BODY_BYTES, async (body) => {
        checkJsonSize(body);
        const envelope = validated(envelopeSchema, parseJson(body));
        keys.charge(c.get("key"), envelope.events.length || 1);
        return c.json(await ingestEvents(services, envelope), 202);
      }),
  );

  route(
    "GET /api/sessions/:id/events",
    { access: "viewer", summary: "List a session's events, as MIMORI does", answer },
    ({ params }) => streamedJson(sessionEventsJson(services, params.id)),
  );

  route(
    "GET /api/detections",
    { access: "viewer", summary: "List findings, as MIMORI does", query: detectionQuery, answer },
    async ({ query: { limit, ...filter } }) => ({
      detections: (await control.findings.findRows(filter, limit)).map(withEvent),
    }),
  );

  route(
    "GET /api/behavior-diff",
    { access: "viewer", summary: "Compare two sessions, as MIMORI does", query: diffQuery, answer },
    async ({ query: ids }) => {
      if (!ids.baseline || !ids.candidate)
        throw new Refusal(400, "missing_sessions", "Name a baseline and a candidate.");
      const [baseline, candidate] = [await traces.getSession(ids.baseline), await traces.getSession(ids.candidate)];
      if (!baseline || !candidate) throw notFound("session");
      return { baseline, candidate, diff: await behaviorDiff(services, baseline.id, candidate.id) };
    },
  );
};
