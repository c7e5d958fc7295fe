import type { Context, MiddlewareHandler } from "hono";
import { z } from "zod";
import { warnOnce } from "../../core/log.ts";
import { COLLECTOR_HEADER, VERSION } from "../../core/version.ts";
import { Refusal } from "../http.ts";
import { MAX_BODY_BYTES, MAX_RECORD_BYTES } from "../ingest/limits.ts";
import { jsonLogs, jsonSpans } from "../ingest/otlp-json.ts";
import { encodeRejection, encodeStatus, protobufLogs, protobufSpans } from "../ingest/otlp-protobuf.ts";
import type { Routes } from "../route.ts";

const PROTOBUF = "application/x-protobuf";
const BAD_IDS = "A span needs a trace id of 16 bytes and a span id of 8, neither all zeros. JSON gives them in hex.";
const TOO_LARGE = `A span or a log record may be at most ${MAX_RECORD_BYTES} bytes.`;

function typeOf(c: Context): string | undefined {
  return c.req.header("content-type")?.split(";")[0]?.trim().toLowerCase();
}

function isProtobuf(c: Context): boolean {
  const type = typeOf(c);
  if (type === PROTOBUF || type === "application/json") return type === PROTOBUF;
  throw new Refusal(415, "unsupported_media_type", `Send ${PROTOBUF} or application/json.`);
}

function success(c: Context, field = "", { invalid = 0, oversized = 0 } = {}): Response {
  const rejected = invalid + oversized;
  const errorMessage = [invalid > 0 && BAD_IDS, oversized > 0 && TOO_LARGE].filter(Boolean).join(" ");
  if (oversized > 0) warnOnce(`left out part of a request. ${TOO_LARGE}`);
  if (!isProtobuf(c)) {
    return c.json(rejected ? { partialSuccess: { [field]: String(rejected), errorMessage } } : {});
  }
  return c.body(new Uint8Array(rejected ? encodeRejection(rejected, errorMessage) : []), 200, {
    "content-type": PROTOBUF,
  });
}

/** OTLP answers in the request's own encoding, refusals included. */
const refuseInKind: MiddlewareHandler = async (c, next) => {
  await next();
  if (!c.error || typeOf(c) !== PROTOBUF) return;
  const { message } = (await c.res.json()) as { message: string };
  const headers = new Headers(c.res.headers);
  headers.set("content-type", PROTOBUF);
  const refusal = new Response(encodeStatus(message), { status: c.res.status, headers });
  // Hono would otherwise merge in the old response's headers.
  c.res = undefined;
  c.res = refusal;
};

const exportRequest = z.looseObject({}).describe("An export request, as the OTLP specification defines it");
const otlp = {
  access: "agent",
  rawBody: { "application/json": exportRequest, [PROTOBUF]: z.unknown() },
  answer: z.looseObject({}).describe("An export response, in the encoding of the request"),
  around: refuseInKind,
} as const;

export const otlpRoutes: Routes = (route, { ingest, bodyQueue, keys }) => {
  route("POST /v1/traces", { ...otlp, summary: "Store spans" }, async (_, c) => {
    const isBinary = isProtobuf(c);
    // A key that is over its limit is refused before any work is done for it.
    keys.charge(c.get("key"), 0);
    const [invalid, oversized] = await bodyQueue.take(c, MAX_BODY_BYTES, async (body) => {
      const batch = isBinary ? protobufSpans(body, ingest.histories) : jsonSpans(body);
      keys.charge(c.get("key"), batch.count || 1);
      return [await batch.storeWith((spans) => ingest.spans(spans)), batch.oversized];
    });
    c.header(COLLECTOR_HEADER, VERSION);
    return success(c, "rejectedSpans", { invalid, oversized });
  });

  route("POST /v1/logs", { ...otlp, summary: "Store the log records that hold messages" }, async (_, c) => {
    const decode = isProtobuf(c) ? protobufLogs : jsonLogs;
    const oversized = await bodyQueue.take(c, MAX_BODY_BYTES, async (body) => {
      const batch = decode(body);
      keys.charge(c.get("key"), batch.count || 1);
      await ingest.logs(batch);
      return batch.oversized;
    });
    return success(c, "rejectedLogRecords", { oversized });
  });

  // Accepted so that an SDK which sends all three signals to one address reports no errors.
  route("POST /v1/metrics", { ...otlp, summary: "Accept metrics, and drop them" }, async (_, c) => {
    await bodyQueue.take(c, MAX_BODY_BYTES, async () => keys.charge(c.get("key"), 1));
    return success(c);
  });
};
