import { boundedGuards } from "./bounded/index.ts";
import { budgetGuard } from "./budget/index.ts";
import { approveIfGuard, denyIfGuard } from "./conditions/index.ts";
import { grantsGuard } from "./grants/index.ts";
import type { GuardFactory } from "./index.ts";
import { loopGuard } from "./loops/index.ts";
import { maxCallsGuard } from "./max-calls/index.ts";
import { agentToolsGuard, registryGuard } from "./registry/index.ts";
import { attemptsGuard } from "./runner/attempts.ts";
import { correctionsGuard } from "./runner/corrections.ts";
import { finalAnswerGuard } from "./runner/final-answer.ts";

/** The guards that bound calls and runs. Each can also be made in code, beside the policy's. */
export const LIMIT_FACTORIES: readonly GuardFactory[] = [
  registryGuard,
  agentToolsGuard,
  boundedGuards,
  denyIfGuard,
  approveIfGuard,
  loopGuard,
  grantsGuard,
  maxCallsGuard,
  correctionsGuard,
  budgetGuard,
  attemptsGuard,
  finalAnswerGuard,
];
