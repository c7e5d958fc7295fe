import type { Guard } from "../core/pipeline/guard.ts";
import type { Enforcement } from "../core/runtime.ts";
import type { Mode } from "../core/settings.ts";
import { approvalGuard } from "./approval/index.ts";
import { contentGuard } from "./content/index.ts";
import { moduleGuards } from "./custom/modules.ts";
import { detectorGuard } from "./detector/index.ts";
import { historyGuard } from "./history/index.ts";
import { ledgerGuard } from "./ledger/index.ts";
import { LIMIT_FACTORIES } from "./limits.ts";
import { messageValidatorGuard } from "./messages/index.ts";
import type { Policy } from "./policy/policy.ts";
import { protectGuard } from "./protect/index.ts";
import { receiptsGuard } from "./receipts/index.ts";
import { reviewGuard } from "./review/index.ts";
import { taintGuard } from "./taint/index.ts";
import { toolNamesGuard } from "./tool-names/index.ts";

/** Answers nothing where the policy does not call for the guard. */
export type GuardFactory = (policy: Policy) => Guard | Guard[] | undefined;

/** Within one stage, guards are asked in this order. */
const FACTORIES: readonly GuardFactory[] = [
  toolNamesGuard,
  ...LIMIT_FACTORIES,
  contentGuard,
  detectorGuard,
  reviewGuard,
  taintGuard,
  protectGuard,
  messageValidatorGuard,
  historyGuard,
  moduleGuards,
  receiptsGuard,
  ledgerGuard,
  approvalGuard,
];

export function enforcementOf(policy: Policy, override?: Mode): Enforcement {
  const mode = override ?? policy.rules.mode ?? (policy.hash ? "block" : "audit");
  const guards = FACTORIES.flatMap((factory) => factory(policy) ?? []);
  const inForce = mode === "off" ? guards.filter((guard) => guard.binding) : guards;
  return {
    mode,
    modeIsDefault: !override && !policy.hash,
    guards: inForce,
    idle: inForce.every(({ name }) => name === "approval"),
    policyHash: policy.hash,
    prices: policy.rules.prices,
  };
}
