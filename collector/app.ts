import { createHash, timingSafeEqual } from "node:crypto";
import { gunzipSync } from "node:zlib";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { errorMessage } from "../core/log.ts";
import { decodeJson } from "./ingest/otlp-json.ts";
import { decodeProtobuf } from "./ingest/otlp-protobuf.ts";
import type { SpanRecord } from "./span.ts";
import type { TraceStore } from "./store/sqlite.ts";

const MAX_BODY_BYTES = 64 * 1024 * 1024;
const DECODERS = new Map([
  ["application/json", decodeJson],
  ["application/x-protobuf", decodeProtobuf],
]);

function sameSecret(given: string, expected: string): boolean {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(given), digest(expected));
}

export function createApp(store: TraceStore, token: string, openIngest: boolean): Hono {
  const app = new Hono();
  app.get("/api/health", (c) => c.json({ ok: true, name: "belay" }));
  app.use(async (c, next) => {
    const open = openIngest && c.req.path === "/v1/traces";
    if (open || sameSecret(c.req.header("authorization") ?? "", `Bearer ${token}`)) return next();
    return c.json({ message: "Send the operator token as a bearer." }, 401);
  });

  app.post("/v1/traces", bodyLimit({ maxSize: MAX_BODY_BYTES }), async (c) => {
    const type = c.req.header("content-type")?.split(";")[0]?.trim().toLowerCase() ?? "";
    const decode = DECODERS.get(type);
    if (!decode) return c.json({ message: "Send application/x-protobuf or application/json." }, 415);
    let spans: SpanRecord[];
    try {
      const body = new Uint8Array(await c.req.arrayBuffer());
      const zipped = c.req.header("content-encoding") === "gzip";
      spans = decode(zipped ? gunzipSync(body, { maxOutputLength: MAX_BODY_BYTES }) : body);
    } catch (error) {
      return c.json({ message: `Cannot decode the request: ${errorMessage(error)}` }, 400);
    }
    store.write(spans);
    return c.body(type === "application/json" ? "{}" : "", 200, { "content-type": type });
  });

  app.get("/api/stats", (c) => c.json(store.stats()));
  app.get("/api/traces", (c) =>
    c.json({ traces: store.traces(Number(c.req.query("limit")) || 50, c.req.query("run")) }),
  );
  app.get("/api/traces/:id", (c) => {
    const spans = store.spans(c.req.param("id").toLowerCase());
    return spans.length > 0 ? c.json({ spans }) : c.json({ message: "No trace has that id." }, 404);
  });
  return app;
}
