/** What each bound and limit adds to a tool call. */
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const ROUNDS = 7;
const bounded = (bounds) => ({ tools: { t: { bounded: bounds } } });

const POLICIES = {
  none: {},
  loop_guard: { loop_guard: true },
  max_calls: { tools: { t: { max_calls: 1e9 } } },
  timeout: { tools: { t: { timeout: 10 } } },
  schema: bounded({ schema: { type: "object", properties: { id: { type: "string", pattern: "^c\\d+$" } } } }),
  allowed_paths: bounded({ allowed_paths: ["./docs"] }),
  allowed_hosts: bounded({ allowed_hosts: ["*.example.com"] }),
  allowed_commands: bounded({ allowed_commands: ["git", "head"], denied_commands: ["git push"] }),
};

/** The median of several rounds, in microseconds a call. The tool does nothing with its arguments. */
async function measure(name) {
  const { loadPolicy, session, tool } = await import("../dist/index.js");
  loadPolicy(JSON.stringify({ builtin_rules: false, loop_guard: false, ...POLICIES[name] }));
  const call = tool("t", () => "done");
  const fixed = { path: "docs/new.md", url: "https://api.example.com/a", command: "git fetch && git log | head -5" };
  const time = async (calls, note) => {
    const rounds = [];
    for (let round = 0; round <= ROUNDS; round++) {
      const start = performance.now();
      for (let n = 0; n < calls; n++) await call({ id: `c${n}`, note, ...fixed });
      rounds.push(((performance.now() - start) * 1000) / calls);
    }
    return rounds.slice(1).sort((a, b) => a - b)[ROUNDS >> 1];
  };
  return session("bench", async () => [await time(5000, "short"), await time(200, "word ".repeat(20_000))]);
}

function compare() {
  const env = { ...process.env, OTEL_SDK_DISABLED: "true" };
  console.log("| Guard | Small call, µs | 100 KB of arguments, µs |\n|---|--:|--:|");
  for (const name of Object.keys(POLICIES)) {
    const child = spawnSync(process.execPath, [fileURLToPath(import.meta.url), name], { env, encoding: "utf8" });
    if (child.status !== 0) throw new Error(child.stderr);
    console.log(`| ${name} | ${child.stdout.trim()} |`);
  }
  console.log(
    `\nMethod: the whole time of a library tool call in a session, one process a guard, with export and the content ` +
      `rules off. Median of ${ROUNDS} rounds after one to warm up.`,
  );
}

if (process.argv[2]) console.log((await measure(process.argv[2])).map((micros) => micros.toFixed(1)).join(" | "));
else compare();
