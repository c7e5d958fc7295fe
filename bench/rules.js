/** What content rules and conditions add to a call. */
import { rejects } from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const ROUNDS = 30;
const PROSE =
  "The quarterly report shows that orders from the northern region rose by 12% while costs held steady. " +
  "Please review the attached figures, forward any questions to the finance team, and don’t delete the draft. " +
  "The key points are listed at https://example.com/reports, with instructions for the next review. ";
const fifty = (make) => Array.from({ length: 50 }, (_, index) => make(index));
const patterns = (count) =>
  fifty((n) => ({ name: `rule${n}`, pattern: `(?:project|case)-${n}-\\d{3,}|\\bword${n}\\w+` })).slice(0, count);
const conditions = Object.fromEntries(fifty((n) => [`tool${n}`, { deny_if: `args.amount > ${1000 + n}` }]));

const POLICIES = {
  "guards off": { mode: "off" },
  "built-in rules": { mode: "block" },
  "50 patterns": { rules: patterns(50) },
  "50 tools with deny_if": { tools: conditions },
  "50 patterns and 50 deny_if": { rules: patterns(50), tools: conditions },
};

/** The fastest of several rounds, in microseconds a call. */
async function time(calls, prepare, run) {
  const rounds = [];
  for (let round = 0; round <= ROUNDS; round++) {
    const inputs = Array.from({ length: calls }, (_, index) => prepare(round * calls + index));
    const start = performance.now();
    for (const input of inputs) await run(input);
    if (round > 0) rounds.push(((performance.now() - start) * 1000) / calls);
  }
  return Math.min(...rounds);
}

async function measure(name) {
  const { evaluate, loadPolicy, tool } = await import("../dist/index.js");
  loadPolicy(JSON.stringify(POLICIES[name]));
  // Every text is new, so no cache answers for the scan.
  const fresh = (text) => (n) => Buffer.from(`${n} ${text}`).toString();
  const pay = tool("tool7", ({ note }) => ({ status: "paid", receipt: note }));
  const call = await time(1000, fresh(PROSE.slice(0, 100)), (note) =>
    pay({ amount: 25, recipient: "acct-1234", note }),
  );
  const { rules, tools } = POLICIES[name];
  if (rules) await rejects(pay({ amount: 25, note: "project-49-123" }), { guard: "content" });
  if (tools) await rejects(pay({ amount: 5000, note: "" }), { guard: "deny_if" });
  const page = PROSE.repeat(Math.ceil(10_240 / PROSE.length)).slice(0, 10_240);
  const scan = await time(40, fresh(page), (text) => evaluate(text, { surface: "tool_result" }));
  console.log(JSON.stringify({ call, scan: scan / 10 }));
}

function compare() {
  const env = { ...process.env, OTEL_SDK_DISABLED: "true" };
  const rows = Object.keys(POLICIES).map((name) => {
    const child = spawnSync(process.execPath, [fileURLToPath(import.meta.url), name], { env, encoding: "utf8" });
    if (child.status !== 0) throw new Error(child.stderr);
    return { name, ...JSON.parse(child.stdout) };
  });
  console.log("| Policy | Tool call, µs | Added by guards, µs | evaluate, µs a KB |\n|---|--:|--:|--:|");
  for (const { name, call, scan } of rows) {
    console.log(`| ${name} | ${call.toFixed(1)} | ${(call - rows[0].call).toFixed(1)} | ${scan.toFixed(1)} |`);
  }
  console.log(
    `\nMethod: one process a policy, export off, fastest of ${ROUNDS} rounds after one to warm up. The tool takes three ` +
      "arguments and returns two fields, with 100 characters of new prose in each direction. evaluate reads 10 KB of " +
      "new prose as a tool result, with every scanner that the policy has, whatever its mode.",
  );
}

if (process.argv[2]) await measure(process.argv[2]);
else compare();
