/** Runs inside a network namespace: a scripted model, an OTLP sink and the app. Prints all that they saw. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { buffer, text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { gunzipSync } from "node:zlib";
import { messagesReply } from "../../support/anthropic-wire.js";
import { frame } from "../../support/wire.js";

const { turns, subagentTurns, command } = JSON.parse(readFileSync("script.json", "utf8"));
const seen = { requests: [], exports: [] };

const server = createServer(async (request, response) => {
  const raw = await buffer(request);
  if (request.url === "/v1/traces") {
    seen.exports.push((request.headers["content-encoding"] ? gunzipSync(raw) : raw).toString("base64"));
    return response.end();
  }
  if (!/^\/v1\/messages(\?|$)/.test(request.url)) return response.writeHead(404).end();
  const body = JSON.parse(raw);
  const script = JSON.stringify(body.messages[0]).includes("SUBTASK") ? subagentTurns : turns;
  const id = `reply_${seen.requests.push({ messages: body.messages })}`;
  const turn = { id, usage: { input: 100, output: 20 }, ...(script.shift() ?? { text: "Done." }) };
  await setTimeout(turn.delayMs ?? 0);
  const { events } = messagesReply(turn, body);
  response.writeHead(200, { "content-type": "text/event-stream" }).end(events.map(frame).join(""));
});
await once(server.listen(0, "127.0.0.1"), "listening");

const url = `http://127.0.0.1:${server.address().port}`;
const env = { ...process.env, ANTHROPIC_BASE_URL: url, OTEL_EXPORTER_OTLP_ENDPOINT: url };
const app = spawn(command[0], command.slice(1), { env, timeout: 90_000, killSignal: "SIGKILL" });
const [stdout, stderr, [code]] = await Promise.all([text(app.stdout), text(app.stderr), once(app, "exit")]);
server.closeAllConnections();
server.close();
console.log(JSON.stringify({ ...seen, stdout, stderr, code }));
