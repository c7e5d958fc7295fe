/**
 * The hooks of settings files and plugins. They run in the SDK's process beside Belay's, and the change that comes last
 * wins. So Belay's hook waits for them, judges their change, and answers after them.
 */
import { parseJson } from "../../formats/wire/body.ts";
import type { HookEvent, HookOutput, ListedHook } from "./types.ts";

const CHANGES = /updated(?:Input|ToolOutput|MCPToolOutput)/;

/** The hooks that ran for the overlapping calls of one tool, at one event. The SDK does not say which ran for which. */
interface Batch {
  calls: number;
  /** By hook, in order of their start. Undefined while one runs. */
  readonly outputs: Map<string, string | undefined>;
  readonly waiting: (() => void)[];
}

export interface SettingsChanges {
  /** What the hooks answered for this call. Undefined if a change cannot be traced to its call. */
  readonly outputs: HookOutput[] | undefined;
  /** A hook may have made a change, so Belay must state the value that it judged. */
  readonly mayHaveChanged: boolean;
}

export class SettingsHooks {
  listed: readonly ListedHook[] = [];
  /** By the name that the SDK gives, such as `PreToolUse:Bash`. */
  private readonly batches = new Map<string, Batch>();

  see({ subtype, hook_name: name, hook_id: id, stdout, output, outcome }: HookEvent): void {
    if (!/^P(?:re|ost)ToolUse:/.test(name)) return;
    if (subtype === "hook_started") {
      const batch: Batch = this.batches.get(name) ?? { calls: 0, outputs: new Map(), waiting: [] };
      this.batches.set(name, batch);
      batch.outputs.set(id, undefined);
    }
    const batch = this.batches.get(name);
    if (subtype !== "hook_response" || !batch?.outputs.has(id)) return;
    batch.outputs.set(id, outcome === "cancelled" ? "" : stdout || output || "");
    this.closeIfDone(name, batch);
  }

  /** Waits for the hooks that have started for a call. */
  async changesTo(event: string, tool: string): Promise<SettingsChanges> {
    const name = `${event}:${tool}`;
    const batch = this.batches.get(name);
    if (!batch) return { outputs: [], mayHaveChanged: false };
    const place = batch.calls++;
    await new Promise<void>((resolve) => {
      batch.waiting.push(resolve);
      // The other calls whose hooks have started join first.
      setImmediate(() => this.closeIfDone(name, batch));
    });
    const texts = [...batch.outputs.values()].map((text) => text ?? "");
    if (!texts.some((text) => CHANGES.test(text))) return { outputs: [], mayHaveChanged: false };
    const each = texts.length / batch.calls;
    const outputs = texts
      .slice(place * each, (place + 1) * each)
      .map((text) => parseJson(text) as HookOutput)
      .filter((output) => output?.hookSpecificOutput?.hookEventName === event);
    return { outputs: Number.isInteger(each) ? outputs : undefined, mayHaveChanged: true };
  }

  private closeIfDone(name: string, batch: Batch): void {
    const running = [...batch.outputs.values()].filter((output) => output === undefined).length;
    if (batch.calls === 0 || running > batch.calls * this.inBackground(name)) return;
    if (this.batches.get(name) === batch) this.batches.delete(name);
    for (const resolve of batch.waiting) resolve();
  }

  /** How many hooks surely run in the background for each call. They change nothing, and may take minutes. */
  private inBackground(name: string): number {
    const [event, tool = ""] = name.split(":");
    const sure = this.listed.filter(
      (hook) =>
        hook.event === event &&
        hook.runsInBackground &&
        !(hook.condition || hook.runsOnce || hook.disabled) &&
        (["", "*"].includes(hook.matcher) || hook.matcher.split("|").includes(tool)),
    );
    return new Set(sure.map(({ commandText }) => commandText)).size;
  }
}
