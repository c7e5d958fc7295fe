/** Puts the app's own hooks before Belay's. The SDK runs them all at once, and keeps the change that comes last. */
import type { Ruling, ToolCalls } from "./tools.ts";
import type { CanUseTool, Hook, HookOutput, Permission } from "./types.ts";

type Specific = Omit<NonNullable<HookOutput["hookSpecificOutput"]>, "hookEventName">;

/** The hooks that are running for one event of one call. */
export interface Round {
  /** What the app's hooks have answered, in order of arrival. */
  readonly outputs: HookOutput[];
  readonly running: Promise<unknown>[];
  /** Belay's answer, once it has taken in the app's. */
  readonly answer: Promise<Specific>;
  settle(answer: Promise<Specific>): void;
}

export const nextTurn = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));

/** One event, at which Belay judges what the app's hooks have left, and all hooks then answer with what it judged. */
export class HookRounds {
  private readonly rounds = new Map<string, Round>();
  readonly event: string;
  private readonly changeIn: (output: HookOutput | undefined) => unknown;

  constructor(event: string, changeIn: (specific: Specific) => unknown) {
    this.event = event;
    this.changeIn = (output) => output?.hookSpecificOutput && changeIn(output.hookSpecificOutput);
  }

  lastChangeIn(outputs: readonly HookOutput[]): unknown {
    return outputs.map(this.changeIn).findLast((each) => each !== undefined);
  }

  wrap(hook: Hook): Hook {
    return async (input, ...rest) => {
      const round = this.roundOf(input.tool_use_id);
      const running = (async () => {
        const output = await hook(input, ...rest);
        round.outputs.push(output);
        return output;
      })();
      round.running.push(running);
      const output = await running;
      if (this.changeIn(output) === undefined) return output;
      const { updatedInput, updatedToolOutput, updatedMCPToolOutput, ...kept } = output.hookSpecificOutput ?? {};
      return { ...output, hookSpecificOutput: { ...kept, hookEventName: this.event, ...(await round.answer) } };
    };
  }

  /** Belay's own hook. `judge` gets the app's last change, if there is one, and all that the app answered. */
  last(judge: (change: unknown, outputs: HookOutput[], ...args: Parameters<Hook>) => Promise<Specific>): Hook {
    return async (input, ...rest) => {
      const round = this.roundOf(input.tool_use_id);
      const aborted = new Promise((resolve) => rest[1].signal.addEventListener("abort", resolve));
      round.settle(
        nextTurn()
          .then(() => Promise.race([Promise.allSettled(round.running), aborted]))
          .then(() => judge(this.lastChangeIn(round.outputs), round.outputs, input, ...rest)),
      );
      const answer = await round.answer.finally(() => this.rounds.delete(input.tool_use_id));
      return Object.keys(answer).length > 0 ? { hookSpecificOutput: { hookEventName: this.event, ...answer } } : {};
    };
  }

  private roundOf(id: string): Round {
    let round = this.rounds.get(id);
    if (!round) {
      let settle!: Round["settle"];
      const answer = new Promise<Specific>((resolve) => {
        settle = resolve;
      });
      round = { outputs: [], running: [], answer, settle };
      this.rounds.set(id, round);
    }
    return round;
  }
}

function permitted(permission: Permission, ruling: Ruling): Permission {
  if (ruling.refusal !== undefined) return { behavior: "deny", message: ruling.refusal };
  return { ...permission, updatedInput: ruling.arguments };
}

/** The SDK takes an empty object for no change. */
function changesInput(permission: Permission | null | undefined): permission is Permission {
  return permission?.behavior === "allow" && Object.keys(permission.updatedInput ?? {}).length > 0;
}

export function reviseCanUseTool(canUseTool: CanUseTool, calls: ToolCalls): CanUseTool {
  return async (name, input, options) => {
    const permission = await canUseTool(name, input, options);
    // The SDK also asks about things that are no tool call, such as a sandbox's access to a host.
    if (!changesInput(permission) || !calls.get(options.toolUseID)) return permission;
    return permitted(permission, await calls.revise(options.toolUseID, permission.updatedInput));
  };
}

export function revisePermissionHook(hook: Hook, calls: ToolCalls): Hook {
  return async (input, callId, options) => {
    const id = calls.get(callId) ? callId : calls.idOf(input);
    const output = await hook(input, callId, options);
    const specific = output?.hookSpecificOutput;
    if (!specific || !changesInput(specific.decision)) return output;
    const decision = permitted(specific.decision, await calls.revise(id, specific.decision.updatedInput));
    return { ...output, hookSpecificOutput: { ...specific, decision } };
  };
}
