import { defineGuard, type Guard } from "../../../core/pipeline/guard.ts";
import type { ToolOperation } from "../../../core/pipeline/tool.ts";
import type { MaybePromise, Verdict } from "../../../core/pipeline/verdict.ts";
import type { Policy } from "../../policy.ts";
import { Attempt, attempts } from "./attempt.ts";
import { Bypasses, UNGATED } from "./bypass.ts";
import { identify, type Subject } from "./identity.ts";
import { hasActionLedger, type Ledgered, LedgerSettings } from "./settings.ts";

/** Claims nothing, since the app may never take the call to its gate. A store that fails is reported there. */
async function noteRepeat(call: ToolOperation, subject: Subject, { ledger }: Ledgered): Promise<undefined> {
  const identity = identify(subject);
  if ("action" in identity) return;
  const found = await ledger
    .open()
    .then(() => ledger.read(identity.key))
    .catch(() => undefined);
  const isTaken = found?.status === "completed" || found?.status === "running";
  call.awaitsReplay ||= isTaken && found.value.argumentsDigest === identity.argumentsDigest;
}

/**
 * Runs each ledgered call at most once. The key is claimed at the lookup, so that a duplicate waits there, before
 * limits and approval; a call that those refuse gives it back. List this guard after those that ask or retry.
 */
export function ledgerGuard(policy: Policy): Guard | undefined {
  if (policy.rules.tasks || policy.rules.task_ledger) new LedgerSettings(policy, "task").validate();
  if (!hasActionLedger(policy)) return undefined;
  const settings = new LedgerSettings(policy, "action").validate();

  const bypasses = new Map<string, Bypasses>();

  function bypassesOf(name: string): Bypasses | undefined {
    const ledgered = settings.of(name);
    if (ledgered && !bypasses.has(name)) bypasses.set(name, new Bypasses(ledgered.idFrom));
    return bypasses.get(name);
  }

  function lookup(operation: ToolOperation): MaybePromise<Verdict | undefined> {
    const { name, callId, requestId, signal, ungated } = operation.call;
    const ledgered = settings.of(name);
    if (!ledgered) return undefined;
    if (ungated === "unwrapped") return UNGATED;
    const { idFrom } = ledgered;
    const subject = { operation, name, arguments: operation.arguments, callId, explicitId: requestId, idFrom };
    if (ungated) return noteRepeat(operation, subject, ledgered);
    bypassesOf(name)?.noteWrapperUsed();
    return new Attempt(subject, ledgered).lookUp(signal);
  }

  return defineGuard({
    name: "ledger",
    binding: true,
    tellsStatus: true,
    readsRequestId: true,
    timeoutMs: Infinity,
    tool: {
      rules: (call) => (call.call.ungated && bypassesOf(call.toolName)?.mayHaveRun(call) ? UNGATED : undefined),
      lookup,
      limits: (call) => (call.gate.asks.length > 0 ? attempts.get(call)?.pause() : undefined),
      claim: (call) => attempts.get(call)?.begin(),
      execute: (call, run) => attempts.get(call)?.watch(run) ?? run(),
      settle(call, outcome) {
        if (call.call.ungated && outcome.status === "returned") bypassesOf(call.toolName)?.noteResult(call);
        return attempts.get(call)?.settle(outcome);
      },
    },
    ended: (operation) => attempts.get(operation)?.abandon(),
  });
}
