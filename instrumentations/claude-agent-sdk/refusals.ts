/** The ways to run the SDK in which no gate can stand. */
import { ConfigurationError } from "../../core/errors.ts";
import { warnOnce } from "../../core/log.ts";
import { runtime } from "../../core/runtime.ts";
import { isUnguarded } from "../../formats/wire/refusal.ts";
import type { ListedHook, Options, Query } from "./types.ts";

export function isBare({ extraArgs = {}, env = process.env, settings }: Options): boolean {
  const values = [env.CLAUDE_CODE_SIMPLE, typeof settings === "object" ? settings?.env?.CLAUDE_CODE_SIMPLE : undefined];
  return "bare" in extraArgs || values.some((value) => /^\s*(?:1|true|yes|on)\s*$/i.test(value ?? ""));
}

/** Throws in `block` mode. A query that is only closed would finish its turn, so it is interrupted first. */
function refuse(problem: string, running?: Pick<Query, "interrupt">): void {
  runtime.startup?.readSettings();
  if (runtime.enforcement.mode === "block") {
    running?.interrupt().catch(() => {});
    throw new ConfigurationError(`Belay stopped this query: ${problem}`);
  }
  warnOnce(problem);
}

export function refuseBareMode(running?: Pick<Query, "interrupt">): void {
  refuse(
    "the Claude Agent SDK runs no hooks in bare mode, so its tools cannot be guarded. Remove --bare and CLAUDE_CODE_SIMPLE.",
    running,
  );
}

/** The first answer to a permission request wins, and may bring other arguments. No hook comes after it. */
export function refuseOutsidePermissions({ permissionPromptToolName }: Options, listed: readonly ListedHook[]): void {
  const hook = listed.find((each) => each.event === "PermissionRequest" && !each.runsInBackground && !each.disabled);
  const cause = hook
    ? `a PermissionRequest hook in ${hook.sourceLabel}`
    : permissionPromptToolName && "permissionPromptToolName";
  if (!cause || isUnguarded("permission-hooks")) return;
  refuse(
    `${cause} can change a call's arguments after they are judged. Use canUseTool in its place, or set BELAY_UNGUARDED=permission-hooks.`,
  );
}
