import type { Context, MiddlewareHandler } from "hono";
import { z } from "zod";
import { COLLECTOR_HEADER, VERSION } from "../../core/version.ts";
import { Refusal } from "../http.ts";
import { MAX_BODY_BYTES } from "../ingest/limits.ts";
import { decodeJson, decodeJsonLogs } from "../ingest/otlp-json.ts";
import { decodeProtobuf, decodeProtobufLogs, encodeRejection, encodeStatus } from "../ingest/otlp-protobuf.ts";
import type { Routes } from "../route.ts";

const PROTOBUF = "application/x-protobuf";
const BAD_IDS = "A span needs a trace id of 16 bytes and a span id of 8, neither all zeros. JSON gives them in hex.";

function typeOf(c: Context): string | undefined {
  return c.req.header("content-type")?.split(";")[0]?.trim().toLowerCase();
}

function isProtobuf(c: Context): boolean {
  const type = typeOf(c);
  if (type === PROTOBUF || type === "application/json") return type === PROTOBUF;
  throw new Refusal(415, "unsupported_media_type", `Send ${PROTOBUF} or application/json.`);
}

function success(c: Context, rejected = 0): Response {
  if (!isProtobuf(c)) {
    return c.json(rejected ? { partialSuccess: { rejectedSpans: String(rejected), errorMessage: BAD_IDS } } : {});
  }
  return c.body(new Uint8Array(rejected ? encodeRejection(rejected, BAD_IDS) : []), 200, { "content-type": PROTOBUF });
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
    const decode = isProtobuf(c) ? decodeProtobuf : decodeJson;
    // A key that is over its limit is refused before any work is done for it.
    keys.charge(c.get("key"), 0);
    const rejected = await bodyQueue.take(c, MAX_BODY_BYTES, (body) => {
      const spans = decode(body);
      keys.charge(c.get("key"), spans.length || 1);
      return ingest.spans(spans);
    });
    c.header(COLLECTOR_HEADER, VERSION);
    return success(c, rejected);
  });

  route("POST /v1/logs", { ...otlp, summary: "Store the log records that hold messages" }, async (_, c) => {
    const decode = isProtobuf(c) ? decodeProtobufLogs : decodeJsonLogs;
    await bodyQueue.take(c, MAX_BODY_BYTES, (body) => {
      const records = decode(body);
      keys.charge(c.get("key"), records.length || 1);
      return ingest.logs(records);
    });
    return success(c);
  });

  // Accepted so that an SDK which sends all three signals to one address reports no errors.
  route("POST /v1/metrics", { ...otlp, summary: "Accept metrics, and drop them" }, async (_, c) => {
    await bodyQueue.take(c, MAX_BODY_BYTES, async () => keys.charge(c.get("key"), 1));
    return success(c);
  });
};
