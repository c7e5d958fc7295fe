import { gunzipSync } from "node:zlib";
import { bytesOf, Refusal } from "../http.ts";
import { decodeJson } from "../ingest/otlp-json.ts";
import { decodeProtobuf } from "../ingest/otlp-protobuf.ts";
import type { Routes } from "../services.ts";

const MAX_BODY_BYTES = 64 * 1024 * 1024;
const DECODERS = new Map([
  ["application/json", decodeJson],
  ["application/x-protobuf", decodeProtobuf],
]);

export const otlpRoutes: Routes = (app, { writer }, { agent }) => {
  app.post("/v1/traces", agent, async (c) => {
    const type = c.req.header("content-type")?.split(";")[0]?.trim().toLowerCase() ?? "";
    const decode = DECODERS.get(type);
    if (!decode) throw new Refusal(415, "unsupported_media_type", "Send application/x-protobuf or application/json.");
    const body = await bytesOf(c, MAX_BODY_BYTES);
    const zipped = c.req.header("content-encoding") === "gzip";
    await writer.append(decode(zipped ? gunzipSync(body, { maxOutputLength: MAX_BODY_BYTES }) : body));
    return c.body(type === "application/json" ? "{}" : "", 200, { "content-type": type });
  });
};
