/**
 * Requests for every route of the collector. A case is its route, what it asks, and a function that makes the request:
 * its path (or nothing for the route's own) and its body. Making it is not timed. A test checks that no route is missing.
 */
import { randomUUID } from "node:crypto";
import { heldCall, times, toolEvents, toolRun, USUAL } from "./crowd.js";
import { prose, toJson, toProtobuf } from "./load.js";

const at = (path) => () => ({ path });
const withBody = (body) => () => ({ body });

/** `stored` is what `crowd` answered. A size in a case's words is the usual one, and grows with `scale`. */
export function routeCases({ call, get, token }, stored, scale) {
  const [before, after] = stored.sessions;
  const batch = () => times(100 * scale, (n) => toolRun(randomUUID(), Date.now(), prose(n, 700)));
  const text = (n) => prose(n, 2000 * scale);
  const findingIds = async () => (await get(`/api/findings?limit=${20 * scale}`)).findings.map(({ id }) => id);
  async function held(n) {
    const id = randomUUID();
    await call("PUT", `/v1/approvals/${id}`, heldCall(text(n)));
    return id;
  }
  const logs = () =>
    times(20 * scale, (n) => ({
      traceId: randomUUID().replaceAll("-", ""),
      spanId: "1".repeat(16),
      eventName: "gen_ai.user.message",
      body: { kvlistValue: { values: [{ key: "content", value: { stringValue: prose(n, 700) } }] } },
    }));
  const toolCall = (n) => ({ tool: "save", session_id: randomUUID(), arguments: { note: text(n) } });
  const mimori = (first) => ({ body: { agent_name: "py", session_id: "long", events: toolEvents(first, 24) } });
  const lastEvent = USUAL["events in a MIMORI session"] * scale;
  const queries = (route, asked) =>
    Object.entries(asked).map(([what, query]) => [`GET ${route}`, what, at(`${route}?${query}`)]);
  const searches = (asked) =>
    Object.entries(asked).map(([what, search]) => ["GET /api/traces", what, () => ({ search })]);

  return [
    ...["health", "stats", "agents", "rules", "keys", "live", "login", "dashboard/login"].map((name) => [
      `GET /api/${name}`,
    ]),
    ...["findings.csv", "export/detections", "detections"].map((name) => [`GET /api/${name}`]),
    ["GET /", "the page"],
    ["GET /assets/:name", "the icon", at("/assets/icon.svg")],
    ...queries("/api/overview", {
      "a day": "",
      "6 hours": `from=${Date.now() - 6 * 3_600_000}`,
      "one agent": "agent=billing",
    }),
    ...queries("/api/totals", { "by user": "by=user", "by agent": "by=agent", "by model": "by=model" }),
    ...searches({
      newest: {},
      costliest: { sort: "cost" },
      "of an agent, with errors": { agent: "billing", has: "errors" },
      "common text": { q: "invoice" },
      "text in one run": { q: "Order 1001 arrived" },
      "absent text": { q: "marzipan" },
      "absent text of 3 letters": { q: "qzx" },
      "absent tool": { tool: "wire_money" },
      "a thumbs-down": { feedback: "down" },
      "absent version": { version: "0.1" },
      "dearer than any": { min_usd: 1000 },
    }),
    ["GET /api/traces/:id", "short", at(`/api/traces/${stored.shortTrace}`)],
    ["GET /api/traces/:id", "long", at(`/api/traces/${stored.longTrace}`)],
    ["POST /api/spans", "a page of a long trace", withBody({ ids: [stored.longTrace] })],
    ["POST /api/texts", "200 texts", withBody({ ids: times(200 * scale, (n) => String(n + 1)) })],
    [
      "POST /api/trace-details",
      "20 traces",
      async () => {
        const { traces } = await get(`/api/traces?agent=support&limit=${20 * scale}`);
        return { body: { ids: traces.map(({ trace_id }) => trace_id) } };
      },
    ],
    ["GET /api/sessions"],
    ["GET /api/sessions/:id", "", at(`/api/sessions/${before}`)],
    [
      "GET /api/agents/:id/sessions",
      "",
      async () => ({ path: `/api/agents/${(await get("/api/agents")).agents[0].id}/sessions` }),
    ],
    ["GET /api/sessions/:id/events", "from spans", at(`/api/sessions/${before}/events`)],
    ["GET /api/sessions/:id/events", "from MIMORI", at(`/api/sessions/${stored.mimoriSession}/events`)],
    ...queries("/api/diff", { "two long sessions": `baseline=${before}&candidate=${after}&limit=10000` }),
    ...queries("/api/diff/choices", { "": "" }),
    ...queries("/api/quotas", { "": "" }),
    ...queries("/api/behavior-diff", { "two long sessions": `baseline=${before}&candidate=${after}` }),
    ...queries("/api/findings", {
      open: "status=open",
      "resolved, none": "status=resolved",
      "of a category, none": "category=other",
      "of a source, none": "source=judge",
      "of an agent": "agent=agent-3",
      "of an agent, none": "agent=support",
    }),
    ...queries("/api/approvals", {
      waiting: "",
      approved: "status=approved",
      all: "status=all",
      "absent text": "status=all&q=marzipan",
    }),
    [
      "POST /api/findings/resolve",
      "20 findings",
      async (n) => ({ body: { ids: await findingIds(), resolved: n % 2 === 0 } }),
    ],
    ["POST /api/rules/try", "2 KB", (n) => ({ body: { text: text(n) } })],
    ["PATCH /api/rules/:name", "", (n) => ({ path: "/api/rules/jwt", body: { enabled: n % 2 === 0 } })],
    ["POST /api/keys", "", withBody({ name: "new" })],
    ["DELETE /api/keys/:id", "", async (n) => ({ path: `/api/keys/${(await get("/api/keys")).keys[n].id}` })],
    ["POST /api/operators", "", () => ({ body: { name: randomUUID(), role: "viewer" } })],
    [
      "DELETE /api/operators/:id",
      "",
      async () => ({
        path: `/api/operators/${(await call("POST", "/api/operators", { name: randomUUID(), role: "viewer" })).id}`,
      }),
    ],
    ...["operators", "audit", "audit.csv", "openapi.json", "dashboard/commands"].map((name) => [`GET /api/${name}`]),
    ...queries("/api/audit", { "absent text": "q=marzipan" }),
    ["GET /api/stops"],
    ["GET /v1/stops"],
    ["POST /api/stops", "", () => ({ body: { user: randomUUID() } })],
    [
      "DELETE /api/stops/:id",
      "",
      async () => ({ path: `/api/stops/${(await call("POST", "/api/stops", { user: randomUUID() })).id}` }),
    ],
    // With SQLite, an erasure's time is that of writing the file anew, whatever it finds.
    ...["users", "sessions", "tenants", "traces"].map((kind) => [
      `DELETE /api/${kind}/:id`,
      "none",
      at(`/api/${kind}/${"f".repeat(32)}`),
    ]),
    ["POST /api/login", "", withBody({ token })],
    ["DELETE /api/login"],
    ["POST /api/login-links"],
    ["GET /login/:code", "", () => call("POST", "/api/login-links")],
    ["PUT /v1/approvals/:id", "2 KB", (n) => ({ path: `/v1/approvals/${randomUUID()}`, body: heldCall(text(n)) })],
    ["DELETE /v1/approvals/:id", "", async (n) => ({ path: `/v1/approvals/${await held(n)}` })],
    ...["leave", "use", "release"].map((verb) => [
      `POST /v1/approvals/:id/${verb}`,
      "",
      async (n) => ({ path: `/v1/approvals/${await held(n)}/${verb}?call=${randomUUID()}` }),
    ]),
    ["POST /v1/approvals/notices", "", withBody({})],
    ...[
      "GET /api/approvals/:id",
      "GET /api/approvals/:id/conversation",
      "POST /api/approvals/:id/approve",
      "POST /api/approvals/:id/deny",
    ].map((route) => [route, "2 KB", async (n) => ({ path: route.split(" ")[1].replace(":id", await held(n)) })]),
    ["POST /v1/traces", "100 spans, JSON", () => ({ body: toJson(batch(), {}) })],
    [
      "POST /v1/traces",
      "100 spans, protobuf",
      () => ({ body: toProtobuf(batch(), {}), type: "application/x-protobuf" }),
    ],
    [
      "POST /v1/traces",
      "one more span of the long trace",
      () => ({ body: toJson([{ ...batch()[0], traceId: stored.longTrace }], {}) }),
    ],
    ["POST /v1/logs", "20 messages", () => ({ body: { resourceLogs: [{ scopeLogs: [{ logRecords: logs() }] }] } })],
    ["POST /v1/metrics", "20 KB", withBody({ resourceMetrics: times(10, text) })],
    ["POST /api/ingest/event", "the long session's next batch", (n) => mimori(lastEvent + 1000 + n * 24)],
    ["POST /api/ingest/event", "a batch of it that comes late", (n) => mimori(lastEvent + 1 + n * 24)],
    ["POST /v1/guard/tool-call", "2 KB", (n) => ({ body: toolCall(n) })],
    [
      "POST /v1/guard/tool-result",
      "2 KB",
      async (n) => {
        const asked = toolCall(n);
        const { decision_id } = await call("POST", "/v1/guard/tool-call", asked);
        return { body: { ...asked, decision_id, result: text(n + 50) } };
      },
    ],
  ];
}
