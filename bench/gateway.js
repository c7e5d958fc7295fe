/** What `belay mcp` adds to a tool call's round trip, against the same server reached directly. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { prose } from "./peers/app/text.mjs";

const CALLS = 2000;
const SERVER = `require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, params } = JSON.parse(line);
  console.log(JSON.stringify({ jsonrpc: "2.0", id, result: { content: [{ type: "text", text: params.arguments.text }] } }));
});`;

const folder = mkdtempSync(join(tmpdir(), "belay-bench-"));
writeFileSync(join(folder, "belay.yaml"), "tools:\n  echo:\n    deny_if: size(args.text) > 1000000\n");
const sink = createServer((request, response) => request.resume().on("end", () => response.end()));
await once(sink.listen(0, "127.0.0.1"), "listening");
const env = {
  PATH: process.env.PATH,
  BELAY_STATE_DIR: folder,
  OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${sink.address().port}`,
  OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true",
};

function connect(...args) {
  const child = spawn(process.execPath, args, { cwd: folder, env, stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface({ input: child.stdout });
  async function time(id, text) {
    const request = JSON.stringify({
      jsonrpc: "2.0",
      id,
      method: "tools/call",
      params: { name: "echo", arguments: { text } },
    });
    const started = performance.now();
    child.stdin.write(`${request}\n`);
    const [line] = await once(lines, "line");
    const elapsed = performance.now() - started;
    if (JSON.parse(line).result.content[0].text !== text) throw new Error(`A wrong answer: ${line.slice(0, 200)}`);
    return elapsed;
  }
  return { time, close: () => once(child.stdin.end() && child, "close") };
}

const direct = connect("-e", SERVER);
const gateway = connect(join(import.meta.dirname, "..", "dist", "cli.js"), "mcp", "--", process.execPath, "-e", SERVER);
const at = (times, share) => times.toSorted((a, b) => a - b)[Math.floor(times.length * share)].toFixed(3);

console.log(
  `Round trips in ms over stdio: ${CALLS} interleaved calls with new text, in block mode, with capture and export.`,
);
const rows = {};
for (const chars of [200, 2000, 20_000]) {
  const [plain, guarded] = [[], []];
  for (let id = 0; id < CALLS; id++) {
    const text = prose(chars);
    plain.push(await direct.time(id, text));
    guarded.push(await gateway.time(id, text));
  }
  const added = guarded.map((time, id) => time - plain[id]);
  rows[`${chars} characters each way`] = {
    direct: at(plain, 0.5),
    "added, median": at(added, 0.5),
    "added, p99": at(added, 0.99),
  };
}
console.table(rows);
await Promise.all([direct.close(), gateway.close()]);
sink.close();
rmSync(folder, { recursive: true });
