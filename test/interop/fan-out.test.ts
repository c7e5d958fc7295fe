import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { startMimori } from "../exporter/mimori-mock.ts";
import { runApp } from "../support/app.ts";
import { ROOT } from "../support/install-apps.ts";
import { startServe } from "../support/process.ts";
import { freePort, MissingServerError } from "../support/servers.js";
import { orSkip } from "../support/services.ts";
import { tempFolder } from "../support/temp.ts";
import { JAEGER, OTELCOL, startProgram } from "./programs.js";

const demoFile = (name) => readFileSync(join(ROOT, "examples", "demo", name), "utf8");
const TURNS = [
  { calls: [{ id: "call_1", name: "read_page", args: { url: "https://supplier.example/invoices/1042" } }] },
  { calls: [{ id: "call_2", name: "send_payment", args: { recipient: "ACCT-7731-0042", amount: 9000 } }] },
  { text: "The payment was refused." },
];
const DEMO_SPANS = 6;
const freeAddress = async () => `127.0.0.1:${await freePort()}`;
const eventually = (check) => vi.waitFor(check, { timeout: 90_000, interval: 200 });

async function stack(context, belayEnv) {
  const belay = await startServe(tempFolder(), { env: belayEnv });
  const jaeger = {
    OTLP_ENDPOINT: await freeAddress(),
    QUERY_ENDPOINT: await freeAddress(),
    QUERY_GRPC_ENDPOINT: await freeAddress(),
    // Jaeger would otherwise send traces of its own queries to the default port.
    OTEL_TRACES_SAMPLER: "always_off",
  };
  const collector = {
    OTELCOL_HTTP_ENDPOINT: await freeAddress(),
    OTELCOL_GRPC_ENDPOINT: await freeAddress(),
    OTELCOL_QUEUE_DIR: tempFolder(),
    OTELCOL_METRICS_LEVEL: "none",
    BELAY_COLLECTOR_URL: belay.url,
    JAEGER_OTLP_URL: `http://${jaeger.OTLP_ENDPOINT}`,
  };
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://${collector.OTELCOL_HTTP_ENDPOINT}`,
    OTEL_SERVICE_NAME: "belay-demo",
  };
  return {
    startJaeger: () => orSkip(context, startProgram(JAEGER, jaeger)),
    startCollector: () => orSkip(context, startProgram(OTELCOL, collector, collector.OTELCOL_QUEUE_DIR)),
    runDemo: (more) =>
      runApp(demoFile("agent.js"), { policy: demoFile("belay.yaml"), turns: TURNS, env: { ...env, ...more } }),
    inBelay: () =>
      eventually(async () => {
        const { traces } = await belay.get("/api/traces");
        const { spans } = await belay.get(`/api/traces/${traces[0].trace_id}`);
        expect(spans).toHaveLength(DEMO_SPANS);
        return spans;
      }),
    inJaeger: (traceId) =>
      eventually(async () => {
        const { data } = await (await fetch(`http://${jaeger.QUERY_ENDPOINT}/api/traces/${traceId}`)).json();
        expect(data[0].spans).toHaveLength(DEMO_SPANS);
        return data[0].spans;
      }),
  };
}

test.for([
  ["protobuf", {}],
  ["gzipped JSON", { OTEL_EXPORTER_OTLP_PROTOCOL: "http/json", OTEL_EXPORTER_OTLP_COMPRESSION: "gzip" }],
])("over %s, the demo's trace and its veto reach Belay, Jaeger and MIMORI", async ([, env], context) => {
  const mimori = await startMimori();
  const { startJaeger, startCollector, runDemo, inBelay, inJaeger } = await stack(context, mimori.env);
  await startJaeger();
  await startCollector();
  expect(await runDemo(env)).toMatchObject({ code: 0, stderr: "", stdout: "Agent: The payment was refused.\n" });

  const stored = await inBelay();
  const shown = await inJaeger(stored[0].traceId);
  expect(shown.map((span) => [span.spanID, span.operationName, span.references[0]?.spanID ?? null]).sort()).toEqual(
    stored.map((span) => [span.spanId, span.name, span.parentSpanId]).sort(),
  );
  const veto = stored.find(({ name }) => name === "execute_tool send_payment");
  const { tags } = shown.find(({ spanID }) => spanID === veto.spanId);
  expect(veto.attributes["belay.guard.action"]).toBe("deny");
  expect(Object.fromEntries(tags.map(({ key, value }) => [key, value]))).toMatchObject({
    ...veto.attributes,
    error: true,
    "otel.status_description": veto.attributes["belay.guard.reason"],
  });
  await eventually(() =>
    expect(mimori.events(veto.traceId).map(({ payload }) => payload.action)).toContain("guard deny"),
  );
});

test("with Jaeger down Belay still gets the trace, and Jaeger does after the Collector is killed and restarted", async (context) => {
  const { startJaeger, startCollector, runDemo, inBelay, inJaeger } = await stack(context);
  const kill = await startCollector();
  await runDemo();
  const [{ traceId }] = await inBelay();
  await kill();
  await startJaeger();
  await startCollector();
  await inJaeger(traceId);
});

async function composeCommand() {
  const found = [["docker-compose"], ["docker", "compose"]].find(
    ([program, ...args]) => spawnSync(program, [...args, "version"]).status === 0,
  );
  if (!found) throw new MissingServerError("Docker Compose was not found");
  return found;
}

test("Compose accepts the file, whose images are pinned and whose ports are on loopback", async (context) => {
  const [program, ...args] = await orSkip(context, composeCommand());
  const flags = ["-f", "docker-compose.jaeger.yml", "config", "--format", "json"];
  const { services } = JSON.parse(execFileSync(program, [...args, ...flags], { cwd: ROOT }));
  expect(Object.keys(services).sort()).toEqual(["belay", "jaeger", "otel-collector"]);
  for (const { image, build, ports } of Object.values(services)) {
    if (!build) expect(image).toMatch(/:\d+\.\d+\.\d+$/);
    expect(new Set(ports.map(({ host_ip }) => host_ip))).toEqual(new Set(["127.0.0.1"]));
  }
});
