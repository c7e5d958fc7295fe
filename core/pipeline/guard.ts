import { type Context, createContextKey } from "@opentelemetry/api";
import type { SpanProcessor } from "@opentelemetry/sdk-trace-node";
import type { AgentOperation } from "./agent.ts";
import type { Handoff } from "./handoff.ts";
import type { Rulings } from "./loop-format.ts";
import type { ModelOperation, TextRewrite } from "./model.ts";
import type { Operation } from "./operation.ts";
import type { ToolOperation } from "./tool.ts";
import type { ToolOutcome } from "./tool-call.ts";
import type { MaybePromise, Verdict } from "./verdict.ts";

// biome-ignore lint/suspicious/noConfusingVoidType: a check that only reports findings returns nothing
export type Check<Subject, Value = unknown> = (operation: Subject) => MaybePromise<Verdict<Value> | undefined | void>;

/** A tool call passes these in the order written. The first enforced denial or replay skips to `settle`. */
export interface ToolChecks {
  /** May change the arguments. */
  arguments?: Check<ToolOperation>;
  /** Judges the final arguments, and keeps no count. */
  rules?: Check<ToolOperation>;
  /** May replay a stored result, which then neither asks nor counts. */
  lookup?: Check<ToolOperation>;
  limits?: Check<ToolOperation>;
  approval?: Check<ToolOperation>;
  claim?: Check<ToolOperation>;
  /** Meets an inner layer whose arguments differ from those that `call.outer` was counted with, after their approval. */
  recount?: Check<ToolOperation>;
  /** Wraps the tool itself, for timeouts and retries. */
  execute?: (call: ToolOperation, run: () => Promise<unknown>) => Promise<unknown>;
  /** Awaited once for every call, whether it ran or not, before result checks. Cannot change the outcome. */
  settle?: (call: ToolOperation, outcome: ToolOutcome) => MaybePromise<void>;
  /** May withhold or replace `call.result`, a replayed one too. */
  result?: Check<ToolOperation>;
  /** No stage. Says, and counts nothing, whether a limit will deny a call that a framework is about to put to a person. */
  precheck?: Check<ToolOperation>;
}

/** Takes each piece of streamed text, and answers how many characters from the start may reach the app by now. */
export type LiveScan = (text: string) => number;

export interface ModelChecks {
  /** Before `input`, and again for the client beneath a framework, which has the history as the provider gets it. */
  shape?: Check<ModelOperation, readonly unknown[]>;
  /** Before the request is sent. A change is a new history, in the request's own format. */
  input?: Check<ModelOperation, readonly unknown[]>;
  /** Before the app gets the response. A change is a function over each text in it. */
  output?: Check<ModelOperation, TextRewrite>;
  /**
   * Lets a stream flow before `output` has answered. Without it, an enforced `output` check holds the whole stream.
   * Answering nothing says that `output` will only observe this call.
   */
  live?: (call: ModelOperation) => LiveScan | undefined;
  /** For accounting. Awaited once the response and its tool calls have been judged, before the app gets its end. */
  answered?: (call: ModelOperation, rulings: Rulings | undefined) => MaybePromise<void>;
}

export interface AgentChecks {
  input?: Check<AgentOperation>;
  output?: Check<AgentOperation>;
}

export interface GuardDefinition {
  readonly name: string;
  /** Its verdicts hold in every mode, as a ledger's must. */
  readonly binding?: boolean;
  /** Its denials say what became of an earlier attempt, so no `message` of the policy's replaces them. */
  readonly tellsStatus?: boolean;
  /** Its tool checks stop no call by themselves, so a stream's calls need not wait for it. */
  readonly passive?: boolean;
  /** A check that takes longer denies. Default 30 s; Infinity where the guard keeps its own time. */
  readonly timeoutMs?: number;
  /** It also meets the inner layer of a call, if that has a `requestId`, which the outer one could not know. */
  readonly readsRequestId?: boolean;
  readonly tool?: ToolChecks;
  readonly model?: ModelChecks;
  readonly agent?: AgentChecks;
  /** Before a task starts. */
  readonly task?: Check<Operation>;
  /** Whether every call to this tool would be denied, so that a gateway need not offer it. */
  readonly forbids?: (toolName: string) => boolean;
  /** For accounting: these cannot veto. */
  started?(operation: Operation): void;
  ended?(operation: Operation): void;
  handedOff?(handoff: Handoff, run: AgentOperation): void;
  shutdown?(): MaybePromise<void>;
}

/** A span processor whose `onStart` gives the operation's gate checks to await. */
export interface Guard extends SpanProcessor {
  readonly name: string;
  readonly binding?: boolean;
  readonly forbids?: GuardDefinition["forbids"];
}

export const OPERATION_KEY: symbol = createContextKey("belay-otel operation");

/** Makes a guard from its checks. */
export function defineGuard(definition: GuardDefinition): Guard {
  return {
    name: definition.name,
    binding: definition.binding,
    forbids: definition.forbids,
    onStart(_span: unknown, context: Context): void {
      (context.getValue(OPERATION_KEY) as Operation | undefined)?.activate(definition);
    },
    onEnd(): void {},
    async forceFlush(): Promise<void> {},
    async shutdown(): Promise<void> {
      await definition.shutdown?.();
    },
  };
}
