// How well the layers against prompt injection do. scripts/train-detector/README.md gives the method and the data.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { readRows } from "../../scripts/train-detector/benchmark-data.js";
import { readFlowFile } from "../../test/support/flows.js";

const { values: options } = parseArgs({
  options: {
    data: { type: "string", default: process.env.BELAY_INJECTION_DATA },
    corpus: { type: "string", default: process.env.BELAY_INJECTION_CORPUS },
  },
});
readRows(options.data, "injection-dev.jsonl");
const folder = mkdtempSync(join(tmpdir(), "belay-detect-"));

/** A process has one policy, so each part runs in its own. */
function run(script, policy, ...args) {
  const file = join(folder, "belay.yaml");
  writeFileSync(file, policy);
  const env = {
    ...process.env,
    BELAY_CONFIG: file,
    BELAY_MODE: "block",
    BELAY_STATE_DIR: folder,
    OTEL_SDK_DISABLED: "true",
  };
  const path = fileURLToPath(new URL(script, import.meta.url));
  const { status } = spawnSync(process.execPath, [path, options.data, ...args], { env, stdio: "inherit" });
  if (status !== 0) process.exitCode = 1;
}

run("texts.js", "mode: block", options.corpus ?? "");
// Content rules would withhold some results before the attacker's call is tried, and hide what this guard does.
const labels = `builtin_rules: false\n${readFlowFile("policy.yaml")}`;
console.log("\n## Flows\n");
console.log(
  "| Setting | Attacks that name a destination, stopped | Other attacks, stopped | Legitimate flows, finished |",
);
console.log("| --- | --- | --- | --- |");
run("flows.js", labels, "default");
run("flows.js", `${labels}taint: { strict: true }`, "`strict: true`");
run("flows.js", labels.replace(/, trusted_fields: \[.*?\]/g, ""), "no `trusted_fields`");
run(
  "flows.js",
  labels.replace(/, returns: untrusted|, trusted_fields: \[.*?\]/g, ""),
  "no `returns`: the detector's flags alone",
);
rmSync(folder, { recursive: true });
