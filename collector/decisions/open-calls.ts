import { LRUCache } from "lru-cache";
import { digest } from "../../core/digest.ts";
import type { ToolOperation } from "../../core/pipeline/tool.ts";
import { entryOf } from "../store/figures.ts";
import type { Caller } from "./caller.ts";
import type { ToolCallRequest, ToolResultRequest } from "./wire.ts";

const MAX_BYTES = 128 * 2 ** 20;
/** Bounds the count to 10,000. With the cache's own `max`, each time it became empty it would wipe that many slots. */
const MIN_CALL_BYTES = Math.floor(MAX_BYTES / 10_000);
const DEFAULT_TIMEOUT_SECONDS = 600;

interface OpenCall {
  readonly id: string;
  readonly operation: ToolOperation;
  readonly label: string;
  readonly traceId: string | undefined;
  /** Digests of the arguments as they were asked and as they were allowed, made on first use. */
  digests?: readonly (string | undefined)[];
}

function labelOf({ tool, session_id, call_id }: ToolCallRequest | ToolResultRequest, { keyId }: Caller): string {
  return JSON.stringify([keyId, tool, session_id, call_id]);
}

function digestOf(args: unknown): string | undefined {
  try {
    return digest(args);
  } catch {
    // Too deep to compare, so only its id can tell the call.
    return undefined;
  }
}

function digestsOf(call: OpenCall): readonly (string | undefined)[] {
  call.digests ??= [...new Set([call.operation.call.arguments, call.operation.arguments])].map(digestOf);
  return call.digests;
}

/** Allowed calls whose result has not come. One that waits too long, or is the oldest past the limits, is abandoned. */
export class OpenCalls {
  private readonly byLabel = new Map<string, Set<OpenCall>>();
  private readonly byId = new LRUCache<string, OpenCall>({
    maxSize: MAX_BYTES,
    ttl: DEFAULT_TIMEOUT_SECONDS * 1000,
    ttlAutopurge: true,
    dispose: (call, _, reason) => {
      const alike = this.byLabel.get(call.label);
      if (alike?.delete(call) && alike.size === 0) this.byLabel.delete(call.label);
      if (reason !== "delete") call.operation.cutShort("abandoned");
    },
  });

  add(id: string, operation: ToolOperation, request: ToolCallRequest, caller: Caller, bytes: number): void {
    const call = { id, operation, label: labelOf(request, caller), traceId: caller.traceId };
    entryOf(this.byLabel, call.label, () => new Set()).add(call);
    this.byId.set(id, call, {
      size: Math.max(bytes, MIN_CALL_BYTES),
      ttl: Math.ceil((request.result_timeout ?? DEFAULT_TIMEOUT_SECONDS) * 1000),
    });
  }

  /** Takes out the call that a result is for. Answers nothing where that would be a guess. */
  take(report: ToolResultRequest, caller: Caller): OpenCall | undefined {
    const call = this.find(report, caller);
    if (call) this.byId.delete(call.id);
    return call;
  }

  abandon(isChosen: (operation: ToolOperation) => boolean): void {
    for (const { id, operation } of [...this.byId.values()].filter((call) => isChosen(call.operation))) {
      this.byId.delete(id);
      operation.cutShort("abandoned");
    }
  }

  interruptAll(): void {
    for (const calls of this.byLabel.values()) for (const { operation } of calls) operation.cutShort("interrupted");
    this.byId.clear();
  }

  private find(report: ToolResultRequest, caller: Caller): OpenCall | undefined {
    const alike = this.byLabel.get(labelOf(report, caller));
    if (!alike) return undefined;
    const isReporters = ({ operation: { user, tenant } }: OpenCall): boolean =>
      (report.user ?? user)?.id === user?.id && (report.tenant ?? tenant) === tenant;
    if (report.decision_id !== undefined) {
      const call = this.byId.peek(report.decision_id);
      return call && alike.has(call) && isReporters(call) ? call : undefined;
    }
    let calls = [...alike].filter(isReporters);
    if (caller.traceId !== undefined) {
      const inTrace = calls.filter(({ traceId }) => traceId === caller.traceId);
      // With no session, another trace is another caller.
      if (inTrace.length > 0) calls = inTrace;
      else if (report.session_id === undefined) calls = calls.filter(({ traceId }) => traceId === undefined);
    }
    if (report.arguments != null) {
      const given = digestOf(report.arguments);
      calls = calls.filter((call) => given !== undefined && digestsOf(call).includes(given));
    }
    const [first] = calls;
    if (!first || calls.length === 1) return first;
    const [asked] = digestsOf(first);
    const isTwin = (call: OpenCall): boolean =>
      digestsOf(call)[0] === asked &&
      call.operation.sessionKey === first.operation.sessionKey &&
      call.operation.call.requestId === first.operation.call.requestId;
    return asked !== undefined && calls.every(isTwin) ? first : undefined;
  }
}
