import { digest } from "../../../core/digest.ts";
import type { Operation } from "../../../core/pipeline/operation.ts";
import { type Denial, deny } from "../../../core/pipeline/verdict.ts";
import type { Counter } from "../../../storage/counters/store.ts";
import type { Policy } from "../../policy.ts";
import { ATTR_QUOTA_NAME, ATTR_QUOTA_PER, ATTR_QUOTA_RESETS } from "./attributes.ts";
import type { QuotaRules } from "./schema.ts";
import { toUnits } from "./units.ts";
import { describeReset, type Window, windowAt } from "./window.ts";

/** A replica whose clock is behind still counts in a window that has ended. */
const KEPT_AFTER_END_MS = 300_000;
const NARROWEST_FIRST = ["session", "user", "tenant", "all"];

export type Measure = "calls" | "sum" | "usd" | "tokens";

/** One call's part of one quota. */
export interface Charge extends Counter {
  readonly quota: Quota;
  readonly window: Window;
  readonly amount: bigint;
  /** What the total may reach with this amount in it. */
  readonly limit: bigint;
}

/** One limit of a policy's quota. An entry with both `max_usd` and `max_tokens` makes two. */
export class Quota {
  readonly rules: QuotaRules;
  readonly measure: Measure;
  readonly max: bigint;
  private readonly policy: Policy;
  private current: (Window & { readonly prefix: string; readonly expiresAt: number }) | undefined;

  constructor(policy: Policy, rules: QuotaRules, measure: Measure, max: number) {
    this.policy = policy;
    this.rules = rules;
    this.measure = measure;
    this.max = toUnits(max) as bigint;
  }

  /** Denies a call that does not say whose it is. */
  chargeFor(call: Operation, amount: bigint, limit: bigint = this.max): Charge | Denial {
    const owner = this.ownerOf(call);
    if (owner === undefined) {
      const { name, per } = this.rules;
      const hint = `The app must name the ${per}, with session() or the policy's identity headers.`;
      return deny(`the quota ${name} is per ${per}, and this call has no ${per}`, hint);
    }
    const window = this.windowOf(call.startedAt);
    return { quota: this, window, key: window.prefix + owner, expiresAt: window.expiresAt, amount, limit };
  }

  exceeded({ window, amount, limit }: Charge, call: Operation): Denial {
    const { name, per } = this.rules;
    if (amount <= limit)
      call.setAttributes({ [ATTR_QUOTA_NAME]: name, [ATTR_QUOTA_PER]: per, [ATTR_QUOTA_RESETS]: window.end });
    const advice = amount > limit ? "This call alone is more than the whole quota." : "Tell the user.";
    return deny(`this call would exceed the quota ${name}`, `${describeReset(window, call.startedAt)} ${advice}`);
  }

  private ownerOf(call: Operation): string | undefined {
    switch (this.rules.per) {
      case "all":
        return "";
      case "tenant":
        return call.tenant;
      case "user": {
        const { user, tenant = "" } = call;
        return user && `${tenant.length}:${tenant}${user.id}`;
      }
      case "session":
        // Each request would start from nothing.
        return call.serverRequest && call.sessionId === undefined ? undefined : call.sessionKey;
    }
  }

  private windowOf(time: number): NonNullable<Quota["current"]> {
    if (this.current && time >= this.current.start && time < this.current.end) return this.current;
    const { name, per, every } = this.rules;
    const { start, end } = windowAt(every, time);
    // Neither the limit nor the policy's hash is in the key, so that a count outlasts a change to them.
    const prefix = digest([this.policy.scope ? "code" : "policy", name, per, this.measure, start, end]).slice(0, 16);
    // A replay's windows ended long ago.
    this.current = { start, end, prefix, expiresAt: this.policy.sandbox ? Infinity : end + KEPT_AFTER_END_MS };
    return this.current;
  }
}

/** A call takes its user's share before its tenant's, so that one which is refused never holds up other users. */
export function quotasOf(policy: Policy): Quota[] {
  const breadth = ({ per }: QuotaRules): number => NARROWEST_FIRST.indexOf(per);
  return (policy.rules.quotas ?? [])
    .toSorted((a, b) => breadth(a) - breadth(b))
    .flatMap((rules) => {
      const limits = [
        [rules.sum ? "sum" : "calls", rules.max],
        ["usd", rules.max_usd],
        ["tokens", rules.max_tokens],
      ] as const;
      return limits.flatMap(([measure, max]) => (max === undefined ? [] : new Quota(policy, rules, measure, max)));
    });
}
