import { once } from "node:events";
import { createSecureServer } from "node:http2";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { warn } from "../../core/log.ts";
import { otlpProcessor } from "../../exporter/index.ts";
import { destinationFromEnv } from "../../exporter/otlp/destination.ts";
import { runApp } from "../support/app.ts";
import { loopbackCertificate } from "../support/certificate.ts";
import { startSink } from "../support/sink.ts";
import { tempFolder } from "../support/temp.ts";
import { endedSpans, exportSpans, hangsUp, PRELUDE, startEndpoint } from "./support.ts";

vi.mock("../../core/log.ts", async (original) => ({ ...(await original()), warn: vi.fn() }));
afterEach(() => vi.unstubAllEnvs());

const CALL = `${PRELUDE} await call({});`;

function useEnv(env) {
  for (const [name, value] of Object.entries({ BELAY_STATE_DIR: tempFolder(), ...env })) vi.stubEnv(name, value);
}

test.each([
  ["http/protobuf", (url) => ({ OTEL_EXPORTER_OTLP_ENDPOINT: `${url}/base/`, OTEL_EXPORTER_OTLP_COMPRESSION: "gzip" })],
  [
    "http/json",
    (url) => ({
      OTEL_EXPORTER_OTLP_ENDPOINT: `${url}/unused`,
      OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${url}/own/v1/traces`,
    }),
  ],
])("over %s, Belay sends what the reference exporter does under the same variables", async (protocol, envFor) => {
  const sink = await startSink();
  useEnv({
    ...envFor(sink.url),
    OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
    OTEL_EXPORTER_OTLP_HEADERS: "x-a=one%20two,x-b=general",
    OTEL_EXPORTER_OTLP_TRACES_HEADERS: "x-b=traces",
  });
  const [span] = endedSpans([["work", { text: "é😀", count: 3, list: ["a", "b"] }]]);
  const reference = new OTLPTraceExporter();
  await new Promise((resolve) => reference.export([span], resolve));
  await reference.shutdown();
  const processor = otlpProcessor(destinationFromEnv("TRACES"));
  processor.onEnd(span);
  await processor.shutdown();
  const [theirs, ours] = sink.requests.map(({ url, headers }) => [
    url,
    headers["x-a"],
    headers["x-b"],
    headers["content-encoding"],
  ]);
  expect(ours).toEqual(theirs);
  expect(sink.spans).toEqual([sink.spans[0], sink.spans[0]]);
});

test("the default endpoint's absence is not reported, and a full spool for it only once", async () => {
  useEnv({ BELAY_SPOOL_MAX_MB: "1" });
  const byDefault = destinationFromEnv("TRACES");
  expect(byDefault).toMatchObject({ url: "http://localhost:4318/v1/traces", implicit: true });
  const { url } = await startEndpoint(hangsUp);
  const lines = [];
  for (let run = 0; run < 3; run++) {
    warn.mockClear();
    const processor = otlpProcessor({ ...byDefault, url: `${url}/v1/traces` });
    processor.onEnd(endedSpans([["work", { text: "x".repeat(700_000) }]])[0]);
    await processor.shutdown();
    lines.push(warn.mock.calls.flat());
  }
  expect(lines).toEqual([[], [`dropped 1 span for ${url}: the spool is full.`], []]);
});

test("batch variables hold, and a bad one is ignored with a warning", async () => {
  const endpoint = await startEndpoint();
  const env = {
    ...endpoint.env,
    OTEL_BSP_MAX_EXPORT_BATCH_SIZE: "4",
    OTEL_BSP_MAX_QUEUE_SIZE: "8",
    OTEL_BSP_SCHEDULE_DELAY: "soon",
  };
  const { stderr } = await runApp(`${PRELUDE} for (let i = 0; i < 18; i++) await call({});`, { env });
  expect(endpoint.attempts.map(({ count }) => count).sort()).toEqual([2, 4, 4, 4, 4]);
  expect(stderr).toMatch(/^belay: OTEL_BSP_SCHEDULE_DELAY is ignored[^\n]*\n$/);
});

test("a request that passes the timeout is sent again", async () => {
  const endpoint = await startEndpoint(() => endpoint.attempts.length === 1);
  const env = { ...endpoint.env, OTEL_EXPORTER_OTLP_TIMEOUT: "500" };
  const { stderr } = await runApp(`${CALL} await flush();`, { env });
  expect([endpoint.distinct(), stderr]).toEqual([1, expect.stringContaining("(timed out)")]);
});

test("none sends nothing, and console writes to stderr only", async () => {
  const run = (name) => runApp(CALL, { env: { OTEL_TRACES_EXPORTER: name, OTEL_METRICS_EXPORTER: "none" } });
  const [none, printed, both] = await Promise.all(["none", "console", "Console, otlp"].map(run));
  expect([none.sink.requests, none.stderr, printed.sink.requests, printed.stdout]).toEqual([[], "", [], ""]);
  expect([JSON.parse(printed.stderr).name, JSON.parse(both.stderr).name, both.spans.length]).toEqual([
    "execute_tool work",
    "execute_tool work",
    1,
  ]);
});

test.each([
  ["OTEL_EXPORTER_OTLP_ENDPOINT", "collector:4317"],
  ["OTEL_EXPORTER_OTLP_CERTIFICATE", "missing.pem"],
  ["OTEL_TRACES_EXPORTER", "zipkin"],
])("%s=%s is reported once, and not at all to an app with its own SDK", async (name, value) => {
  const ownSdk = `new (await load("@opentelemetry/sdk-trace-node")).NodeTracerProvider().register();`;
  const options = { env: { [name]: value } };
  const [alone, beside] = await Promise.all([
    runApp(`${CALL} await call({});`, options),
    runApp(ownSdk + CALL, options),
  ]);
  expect([alone.code, alone.stderr]).toEqual([
    0,
    expect.stringMatching(`^belay: spans are being dropped: ${name}[^\n]*\n$`),
  ]);
  expect([beside.code, beside.stderr]).toEqual([0, ""]);
});

test("an app's HTTP instrumentation is told to leave Belay's requests alone", async () => {
  const collector = await startSink();
  const source = `${PRELUDE}
    const { context } = await load("@opentelemetry/api");
    const { isTracingSuppressed } = await load("@opentelemetry/core");
    new (await load("@opentelemetry/sdk-trace-node")).NodeTracerProvider().register();
    const http = process.getBuiltinModule("node:http");
    const { request } = http;
    http.request = (...args) => (console.log(isTracingSuppressed(context.active())), request(...args));
    await call({});`;
  const { stdout } = await runApp(source, { env: { BELAY_COLLECTOR_URL: collector.url } });
  expect([stdout, collector.spans.length]).toEqual(["true\n", 1]);
});

test("a private authority and a client certificate are used, at exit too", async ({ skip }) => {
  const { key, cert, keyFile, certFile } = loopbackCertificate(skip);
  const paths = [];
  const server = createSecureServer(
    { key, cert, ca: cert, requestCert: true, allowHTTP1: true },
    (request, response) => {
      paths.push(request.url);
      request.resume().on("end", () => response.writeHead(200, { "grpc-status": "0" }).end());
    },
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const untrusting = {
    OTEL_EXPORTER_OTLP_ENDPOINT: `https://127.0.0.1:${server.address().port}`,
    OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE: certFile,
    OTEL_EXPORTER_OTLP_CLIENT_KEY: keyFile,
  };
  const refused = await runApp(CALL, { env: untrusting });
  expect([paths, refused.stderr]).toEqual([[], expect.stringContaining("SELF_SIGNED")]);
  await runApp(`${CALL} process.exit();`, { env: { ...untrusting, OTEL_EXPORTER_OTLP_CERTIFICATE: certFile } });
  expect(paths.splice(0).sort()).toEqual(["/v1/metrics", "/v1/traces"]);
  for (const protocol of ["http/json", "grpc"]) {
    const env = { ...untrusting, OTEL_EXPORTER_OTLP_CERTIFICATE: certFile, OTEL_EXPORTER_OTLP_PROTOCOL: protocol };
    await exportSpans(endedSpans([["work"]]), env);
  }
  expect(paths).toEqual(["/v1/traces", "/opentelemetry.proto.collector.trace.v1.TraceService/Export"]);
});
