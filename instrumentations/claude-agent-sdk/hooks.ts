/** Belay's hooks, beside the app's own. */
import { errorMessage, warnOnce } from "../../core/log.ts";
import { HookRounds, revisePermissionHook } from "./app-hooks.ts";
import type { QueryRun } from "./run.ts";
import type { SettingsChanges } from "./settings-hooks.ts";
import type { Hook, HookInput, HookOutput, Hooks } from "./types.ts";

/** Guards keep their own deadlines, and a person may take a day to approve. This is near the most that a timer takes. */
export const TIMEOUT_SECONDS = 2_000_000;

const UNTRACED_CHANGE =
  "Belay could not tell which of several calls a hook changed; the tool did not run. Make this call again by itself.";

const denial = (reason: string) => ({ permissionDecision: "deny", permissionDecisionReason: reason });
const denies = (output: HookOutput | undefined): boolean => output?.hookSpecificOutput?.permissionDecision === "deny";

export function hooksFor(run: QueryRun, given: Hooks = {}): Hooks {
  const { calls } = run;
  const before = new HookRounds("PreToolUse", (output) => output.updatedInput);
  const after = new HookRounds("PostToolUse", (output) => output.updatedToolOutput ?? output.updatedMCPToolOutput);

  const settingsChanges = async ({ event }: HookRounds, input: HookInput): Promise<SettingsChanges> => {
    await run.caughtUp();
    return run.settingsHooks.changesTo(event, input.tool_name);
  };

  /** By default, the SDK goes on after a hook that throws. */
  const orStop =
    (step: (input: HookInput) => unknown, stop?: (reason: string) => HookOutput): Hook =>
    async (input) => {
      try {
        await run.caughtUp();
        await step(input);
        return {};
      } catch (error) {
        run.refuse(error);
        return stop ? stop(errorMessage(error)) : { continue: false, stopReason: errorMessage(error) };
      }
    };

  const own: Record<string, Hook> = {
    UserPromptSubmit: orStop(
      (input) => run.beginTurn(input),
      (reason) => ({ decision: "block", reason }),
    ),
    PreToolUse: before.last(async (change, outputs, input, _id, { signal }) => {
      try {
        const settings = await settingsChanges(before, input);
        // The SDK ignores an answer that is malformed, so the app's denial is repeated.
        const denied = outputs.find(denies)?.hookSpecificOutput;
        if (denied) return denial(String(denied.permissionDecisionReason ?? "A hook denied this call."));
        if (run.refusal) return denial(run.refusal.message);
        if (!settings.outputs) return denial(UNTRACED_CHANGE);
        const args = change ?? before.lastChangeIn(settings.outputs) ?? input.tool_input;
        const ruling = await calls.admit(run.agentOf(input).agent, input, args, signal);
        if (ruling.refusal !== undefined) return denial(ruling.refusal);
        // An answer of "allow" would skip the app's own permission checks.
        return ruling.arguments === input.tool_input && !settings.mayHaveChanged
          ? {}
          : { updatedInput: ruling.arguments };
      } catch (error) {
        warnOnce(`a call to ${input.tool_name} could not be judged: ${errorMessage(error)}`);
        return denial("Belay could not judge this call; the tool did not run.");
      }
    }),
    PostToolUse: after.last(async (ownChange, _outputs, input) => {
      const { outputs = [] } = await settingsChanges(after, input);
      const change = ownChange ?? after.lastChangeIn(outputs);
      const replacement = await calls
        .returned(input, change ?? input.tool_response)
        .catch((error) => run.refuse(error));
      const updatedToolOutput = replacement ?? change;
      return updatedToolOutput === undefined ? {} : { updatedToolOutput };
    }),
    PostToolUseFailure: orStop((input) => calls.failed(input)),
    PostToolBatch: orStop((input) => run.continueTurn(input)),
    SubagentStart: orStop((input) => run.agentOf(input)),
    SubagentStop: orStop((input) => run.endSubagent(input)),
  };
  const wrappers: Record<string, (hook: Hook) => Hook> = {
    PreToolUse: (hook) => before.wrap(hook),
    PostToolUse: (hook) => after.wrap(hook),
    PermissionRequest: (hook) => revisePermissionHook(hook, calls),
  };

  const hooks = { ...given };
  for (const [event, wrap] of Object.entries(wrappers))
    hooks[event] = given[event]?.map((matcher) => ({ ...matcher, hooks: matcher.hooks.map(wrap) })) ?? [];
  for (const [event, hook] of Object.entries(own))
    hooks[event] = [...(hooks[event] ?? []), { hooks: [hook], timeout: TIMEOUT_SECONDS }];
  return hooks;
}
