import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ROOT } from "../support/install-apps.ts";
import { EVERYTHING, startEverythingOnHttp } from "../support/mcp-reference.ts";
import { CLI } from "../support/process.ts";
import { runPython } from "../support/python.ts";
import { startSink } from "../support/sink.ts";
import { tempFolder } from "../support/temp.ts";

const GATEWAY = [process.execPath, CLI, "mcp"];
const SERVER = [process.execPath, EVERYTHING];

// CrewAI's environment has the last release of the client's version 1.
describe.each([
  [1, "crewai"],
  [2, "mcp"],
])("the official Python client, version %i", (_, environment) => {
  async function tour(server, cwd = tempFolder()) {
    const sink = await startSink();
    const env = { BELAY_STATE_DIR: tempFolder(), OTEL_EXPORTER_OTLP_ENDPOINT: sink.url };
    const script = join(ROOT, "test", "python", "mcp_tour.py");
    const { stdout, stderr, code, outside } = await runPython(environment, ["python", script, ...server], { cwd, env });
    expect({ code, outside }, stderr).toEqual({ code: 0, outside: [] });
    return { stdout, spans: sink.spans.map(({ name }) => name) };
  }

  test.for(["stdio", "HTTP"])("sees the same of the reference server through the gateway, on %s", async (transport) => {
    const url = transport === "HTTP" && (await startEverythingOnHttp());
    const direct = await tour(url ? [url] : SERVER);
    const through = await tour([...GATEWAY, ...(url ? ["--url", url] : ["--", ...SERVER])]);
    expect(direct.stdout).toMatch(/Echo: line[\s\S]*sampled[\s\S]*"progress": \[1[\s\S]*"cancelled": true/);
    expect(through.stdout).toBe(direct.stdout);
    expect(through.spans).toEqual(
      expect.arrayContaining(["tools/list", "execute_tool echo", "sampling/createMessage"]),
    );
  });

  test("reads a refusal, and the denied call never reaches the server", async () => {
    const cwd = tempFolder({ "belay.yaml": "registry: { denied: [get-sum] }" });
    const { stdout } = await tour([...GATEWAY, "--", "sh", "-c", 'tee received.log | "$@"', "sh", ...SERVER], cwd);
    const refusal = JSON.parse(stdout.split("\n").find((line) => line.includes("Belay blocked")));
    expect(refusal).toMatchObject({ isError: true, content: [{ text: expect.stringContaining("get-sum") }] });
    expect(stdout).not.toContain('"name": "get-sum"');
    const received = readFileSync(join(cwd, "received.log"), "utf8");
    expect(received).toContain('"echo"');
    expect(received).not.toContain("get-sum");
  });
});
