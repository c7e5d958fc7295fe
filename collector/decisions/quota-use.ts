/** Spend is added up from stored runs, and tool calls are read from the counters of the policy's store. */
import type { Operation } from "../../core/pipeline/operation.ts";
import { type Quota, quotasOf } from "../../guards/limits/quotas/quota.ts";
import { quotaStore } from "../../guards/limits/quotas/store.ts";
import { ONE } from "../../guards/limits/quotas/units.ts";
import { windowAt } from "../../guards/limits/quotas/window.ts";
import type { Policy } from "../../guards/policy.ts";
import type { QuotaUse } from "../api-types.ts";
import type { TraceReader } from "../store/trace-store.ts";

/** A counter cannot be listed, so owners are found among those with the most runs or spend. */
const MAX_OWNERS = 25;
const SORTS = { usd: "cost", tokens: "tokens", calls: "calls", sum: "calls" } as const;

type Owner = Pick<QuotaUse, "user" | "tenant">;

const fromUnits = (units: bigint): number => Number(units) / Number(ONE);

async function ownersOf({ rules: { per }, measure }: Quota, traces: TraceReader, from: number): Promise<Owner[]> {
  if (per === "all") return [{ user: null, tenant: null }];
  if (per === "session") return [];
  const { rows } = await traces.getTotals({
    by: per,
    sort: SORTS[measure],
    limit: MAX_OWNERS,
    from,
    to: Date.now() + 1,
  });
  return rows
    .filter(({ name }) => name !== "")
    .map(({ name, tenant = null }) => (per === "user" ? { user: name, tenant } : { user: null, tenant: name }));
}

export async function quotaUse(policy: Policy, traces: TraceReader): Promise<QuotaUse[]> {
  const startedAt = Date.now();

  async function usedBy(quota: Quota, owner: Owner, since: number): Promise<Pick<QuotaUse, "used" | "partial">> {
    const [user, tenant] = [owner.user ?? undefined, owner.tenant ?? undefined];
    if (quota.measure === "usd" || quota.measure === "tokens") {
      const spent = await traces.getSpent({ traceId: "", per: quota.rules.per, user, tenant, since });
      return { used: spent[quota.measure], partial: quota.measure === "usd" && spent.unpriced };
    }
    const counter = quota.chargeFor({ user: user && { id: user }, tenant, startedAt } as Operation, 0n);
    return { used: "action" in counter ? 0 : fromUnits(await quotaStore(policy)().read(counter)), partial: false };
  }

  const uses: QuotaUse[] = [];
  for (const quota of quotasOf(policy)) {
    const { name, per, every } = quota.rules;
    const { start, end } = windowAt(every, startedAt);
    for (const owner of await ownersOf(quota, traces, start)) {
      const use = await usedBy(quota, owner, start);
      // An agent may count in a store of its own, so nothing counted here does not mean nothing used.
      if (use.used === 0 && !use.partial) continue;
      uses.push({ name, per, ...owner, measure: quota.measure, ...use, max: fromUnits(quota.max), resets_ms: end });
    }
  }
  return uses;
}
