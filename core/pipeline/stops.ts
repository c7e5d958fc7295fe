/** The users, sessions and agents that an operator has stopped. A stop is no part of a policy, so it holds in every mode. */
import { digest } from "../digest.ts";
import { maskedId } from "../redaction/ids.ts";
import type { AgentOperation } from "./agent.ts";
import type { Operation } from "./operation.ts";
import { type Decision, deny } from "./verdict.ts";

export const STOP_KINDS = ["user", "session", "agent", "tenant"] as const;
export type StopKind = (typeof STOP_KINDS)[number];

/** Agents are given these, and no ids. With no tenant, a stop holds in every tenant. */
export function stopDigest(kind: StopKind, id: string, tenant?: string | null): string {
  return digest(["stop", kind, id, tenant ?? null]);
}

/** An agent's stop covers the agents that it calls. Work with no named agent goes by its service, as traces do. */
function agentsOf(call: Operation, service: string | undefined): (string | undefined)[] {
  const names: string[] = [];
  for (let enclosing = call.parent; enclosing; enclosing = enclosing.parent) {
    if (enclosing.kind !== "agent") continue;
    const { agentName, activeAgent } = enclosing as AgentOperation;
    for (const name of new Set([agentName, activeAgent])) if (name !== undefined) names.push(name);
  }
  return names.length > 0 ? names : [service];
}

/** The dashboard's button names an id as the collector stored it, which may be masked. */
const formsOf = (id: string | undefined): string[] => (id === undefined ? [] : [id, maskedId(id)]);

export class StopList {
  /** Set while a process that has just started waits for its first list. */
  firstList: (() => Promise<void>) | undefined;
  private readonly service: string | undefined;
  private digests: ReadonlySet<string> = new Set();
  /** A stream asks at each chunk. */
  private known = new WeakMap<Operation, Decision | undefined>();
  private readonly watchers = new Set<() => void>();

  constructor(service?: string) {
    this.service = service;
  }

  replace(digests: readonly string[]): void {
    this.digests = new Set(digests);
    this.known = new WeakMap();
    for (const watcher of this.watchers) watcher();
  }

  /** The denial of a call that a stop covers. */
  denialOf(call: Operation): Decision | undefined {
    if (this.digests.size === 0) return undefined;
    if (!this.known.has(call)) this.known.set(call, this.find(call));
    return this.known.get(call);
  }

  /** Runs `work` with a signal that aborts once a stop covers the call. */
  async watching<Result>(call: Operation, work: (stopped: AbortSignal) => Promise<Result>): Promise<Result> {
    const stopped = new AbortController();
    const check = (): void => this.denialOf(call) && stopped.abort();
    this.watchers.add(check);
    try {
      check();
      return await work(stopped.signal);
    } finally {
      this.watchers.delete(check);
    }
  }

  private find(call: Operation): Decision | undefined {
    const { user, sessionId, tenant } = call;
    const ids = { user: [user?.id], session: [sessionId], agent: agentsOf(call, this.service), tenant: [tenant] };
    const tenants = [null, ...formsOf(tenant)];
    const isListed = (kind: StopKind, id: string | undefined): boolean =>
      formsOf(id).some((form) => tenants.some((within) => this.digests.has(stopDigest(kind, form, within))));
    const kind = STOP_KINDS.find((each) => ids[each].some((id) => isListed(each, id)));
    if (!kind) return undefined;
    const verdict = deny(`an operator has stopped this ${kind}`, "Do not try again or another way; tell the user.");
    return { guard: "stop", verdict, tellsStatus: true };
  }
}
