/** Plays a case's steps through the pipeline, as an app's agent would meet them. */
import { randomUUID } from "node:crypto";
import { VetoError } from "../../core/errors.ts";
import type { Identity } from "../../core/identity.ts";
import { AgentOperation } from "../../core/pipeline/agent.ts";
import { ModelOperation } from "../../core/pipeline/model.ts";
import type { Operation } from "../../core/pipeline/operation.ts";
import { ToolOperation } from "../../core/pipeline/tool.ts";
import type { ToolOutcome } from "../../core/pipeline/tool-call.ts";
import { type Decision, recordedReason } from "../../core/pipeline/verdict.ts";
import type { Runtime } from "../../core/runtime.ts";
import type { Policy } from "../../guards/policy.ts";
import { PLAIN_MESSAGES, sandboxRuntime } from "../../guards/sandbox.ts";
import { issueGrant } from "../../guards/tools/grants/index.ts";
import type { Case, Expectation, Step } from "./cases.ts";

export interface Actual {
  readonly verdict: Expectation;
  /** Also set for an allowed step that a guard changed. */
  readonly guard?: string;
  readonly reason?: string;
}

/** A budget in dollars refuses a model with no price, so a message with no `usage` goes to this one. */
const FREE = { model: "belay-test", input: 0, output: 0 };

function actualOf(decision: Decision | undefined, preface = ""): Actual {
  if (!decision) return { verdict: "allow" };
  const { guard, verdict } = decision;
  const hint = verdict.action === "deny" && verdict.hint ? `. ${verdict.hint}` : "";
  const reason = `${preface}${recordedReason(verdict)}${hint}`;
  return { verdict: verdict.action === "modify" ? "allow" : verdict.action, guard, reason };
}

function outcomeOf({ error, result }: Step): ToolOutcome {
  if (error) return { status: "threw", error: new Error(error) };
  return { status: "returned", result: result === undefined ? "ok" : structuredClone(result) };
}

/** One case's users and their conversations, on a runtime that no other case shares. */
export class Conversations {
  private readonly testCase: Case;
  private readonly runs = new Map<string, AgentOperation>();
  private runtime!: Runtime;
  /** The tool step under way, with what it was held for. */
  private current: { readonly step: Step; asks: readonly Decision[] } | undefined;

  private constructor(testCase: Case) {
    this.testCase = testCase;
  }

  static async open(policy: Policy, testCase: Case): Promise<Conversations> {
    const opened = new Conversations(testCase);
    const prices = { ...policy.rules.prices, [FREE.model]: { input: 0, output: 0 } };
    opened.runtime = await sandboxRuntime({ ...policy, rules: { ...policy.rules, prices } }, ({ gate }) => {
      if (opened.current) opened.current.asks = gate.asks;
      return opened.current?.step.approved === true;
    });
    // It would repeat its warning for each case, and the run has one note of misspelt tools.
    const { enforcement } = opened.runtime;
    opened.runtime.enforcement = {
      ...enforcement,
      guards: enforcement.guards.filter(({ name }) => name !== "tool_names"),
    };
    return opened;
  }

  play(step: Step): Promise<Actual> {
    return this.runFor(step).enter(() => (step.tool ? this.call(step.tool, step) : this.say(step)));
  }

  close(): void {
    for (const run of this.runs.values()) run.end();
  }

  /** A run lasts from one message of its user to the next. */
  private runFor(step: Step): AgentOperation {
    const { user, tenant, session, agent } = { ...this.testCase, ...step };
    const isAnother = user?.id !== this.testCase.user?.id || (tenant ?? null) !== (this.testCase.tenant ?? null);
    const ownSession = ["test", tenant, user?.id].filter(Boolean).join(":");
    const identity: Identity = {
      sessionId: (isAnother ? step.session : session) ?? ownSession,
      user: user ?? undefined,
      tenant: tenant ?? undefined,
    };
    const key = JSON.stringify([identity, agent]);
    const known = this.runs.get(key);
    if (known && step.tool) return known;
    known?.end();
    const run = new AgentOperation({ ...identity, name: agent ?? undefined, runtime: this.runtime });
    this.runs.set(key, run);
    return run;
  }

  private async say({ say = "", usage = FREE }: Step): Promise<Actual> {
    const { model, ...tokens } = usage;
    const history = [{ role: "user", parts: [{ type: "text", content: say }] }];
    const call = new ModelOperation({ operation: "chat", provider: "", model, history, format: PLAIN_MESSAGES });
    try {
      await call.admit();
      await call.complete(() => ({ model, messages: [], usage: tokens }));
    } catch (error) {
      if (!(error instanceof VetoError)) throw error;
    }
    return actualOf(call.gate.enforced);
  }

  private async call(name: string, step: Step): Promise<Actual> {
    // A guard may change them in place, and a YAML alias shares them between steps.
    const args = structuredClone(step.args ?? {});
    const current = { step, asks: [] as readonly Decision[] };
    this.current = current;
    const revoke = step.granted ? issueGrant(this.runtime, name, args, {}) : undefined;
    const call = new ToolOperation({ name, arguments: args, callId: step.call_id ?? randomUUID(), layer: "test" });
    const refused = await call.admit();
    if (!refused && step.result === undefined) skipResultChecks(call);
    // The step's own error, or a veto, which the gate has noted.
    await call.conclude(refused ?? outcomeOf(step)).catch(() => {});
    revoke?.();

    const { enforced } = call.gate;
    const ask = current.asks.find(({ guard }) => guard === step.guard) ?? current.asks[0];
    const stopped = enforced && enforced.verdict.action !== "modify";
    if (ask && !(step.approved && stopped)) return actualOf(ask);
    return actualOf(enforced, stopped && !refused ? "the tool ran, but its result was withheld: " : "");
  }
}

/** A step with no `result` says nothing about one, so a schema for it must not fail the step. */
function skipResultChecks({ gate: { activeGuards } }: Operation): void {
  for (const [index, guard] of activeGuards.entries()) {
    if (guard.tool?.result) activeGuards[index] = { ...guard, tool: { ...guard.tool, result: undefined } };
  }
}
