import type { Guard } from "../core/pipeline/guard.ts";
import type { Enforcement } from "../core/runtime.ts";
import type { Mode } from "../core/settings.ts";
import { always, toolSetting } from "../policy/tool-rules.ts";
import { detectorGuard } from "./content/detector/index.ts";
import { messageValidatorGuard } from "./content/messages/index.ts";
import { reviewGuard } from "./content/review/index.ts";
import { contentGuard } from "./content/rules/index.ts";
import { taintGuard } from "./content/taint/index.ts";
import { conversationGuard } from "./conversations/index.ts";
import { moduleGuards } from "./custom/modules.ts";
import { ledgerGuard } from "./effects/ledger/index.ts";
import { protectGuard } from "./effects/protect/index.ts";
import { receiptsGuard } from "./effects/receipts/index.ts";
import { historyGuard } from "./limits/history/index.ts";
import { LIMIT_FACTORIES } from "./limits/index.ts";
import type { Policy } from "./policy.ts";
import { approvalGuard } from "./tools/approval/index.ts";
import { toolNamesGuard } from "./tools/tool-names/index.ts";

/** Answers nothing where the policy does not call for the guard. */
export type GuardFactory = (policy: Policy, mode?: Mode) => Guard | Guard[] | undefined;

/** Within one stage, guards are asked in this order. */
const FACTORIES: readonly GuardFactory[] = [
  toolNamesGuard,
  ...LIMIT_FACTORIES,
  contentGuard,
  detectorGuard,
  reviewGuard,
  (policy, mode) => taintGuard(policy, undefined, mode),
  protectGuard,
  messageValidatorGuard,
  historyGuard,
  moduleGuards,
  receiptsGuard,
  ledgerGuard,
  approvalGuard,
  conversationGuard,
];

export function enforcementOf(policy: Policy, override?: Mode): Enforcement {
  const mode = override ?? policy.rules.mode ?? (policy.hash ? "block" : "audit");
  const guards = FACTORIES.flatMap((factory) => factory(policy, mode) ?? []);
  const inForce = mode === "off" ? guards.filter((guard) => guard.binding) : guards;
  return {
    mode,
    modeIsDefault: !override && !policy.hash,
    guards: inForce,
    idle: inForce.every(({ name }) => name === "approval"),
    policyHash: policy.hash,
    messagesOf: toolSetting(policy.rules, "message", always),
    prices: policy.rules.prices,
    identityHeaders: policy.rules.identity,
  };
}
