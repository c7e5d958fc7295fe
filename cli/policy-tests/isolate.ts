import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parse } from "yaml";
import { useRedaction } from "../../core/redaction/index.ts";
import type { Policy } from "../../guards/policy.ts";

/** What `evaluate()` goes by. */
const CONTENT_SECTIONS = ["rules", "builtin_rules", "detector", "redaction"];

/**
 * Readies this process to run a policy's cases. A guard module that imports belay-otel starts Belay from the
 * environment, which would open the app's stores and send its spool. It gets the content rules and nothing else.
 */
export function isolateProcess({ rules, source = "", folder }: Policy): void {
  useRedaction(rules.redaction);
  if (!rules.guards) return;
  const scratch = mkdtempSync(join(tmpdir(), "belay-test-"));
  process.once("exit", () => rmSync(scratch, { recursive: true, force: true }));
  const sections = Object.entries(parse(source, { merge: true })).flatMap(([key, value]) => {
    if (key.toLowerCase() === "rule_packs") return [[key, (value as string[]).map((path) => resolve(folder, path))]];
    return CONTENT_SECTIONS.includes(key.toLowerCase()) ? [[key, value]] : [];
  });
  const file = join(scratch, "belay.yaml");
  writeFileSync(file, JSON.stringify({ mode: "block", ...Object.fromEntries(sections) }));
  delete process.env.BELAY_COLLECTOR_URL;
  Object.assign(process.env, { BELAY_CONFIG: file, BELAY_STATE_DIR: scratch, OTEL_SDK_DISABLED: "true" });
}
