/** Remembers the tool calls that a hand-written loop was given, until their results come back and for as long as its history needs mending. */

import { isDeepStrictEqual } from "node:util";
import { namedSessionKey, ownerOf } from "../identity.ts";
import { runtime } from "../runtime.ts";
import { perRuntime } from "../runtime-state.ts";
import type { Ruling } from "./loop-format.ts";
import type { Operation } from "./operation.ts";
import type { ToolOperation } from "./tool.ts";

const MAX_CALLS = 5000;
/** A call's span stays open this long for its result. A later result is still checked. */
const SPAN_WAITS_MS = 300_000;

export interface HandedOver {
  /** The call's id, or its name where the API gives no id. */
  readonly key: string;
  readonly name: string;
  readonly arguments: unknown;
  /** From `askerOf`. */
  readonly asker: string;
  /** The user's last words before the call, which tell conversations apart where ids repeat. */
  readonly asked: string | undefined;
  /** The whole turn, if calls were withheld from it, and the format that can restore them. */
  readonly turn?: { readonly rulings: readonly Ruling[]; readonly format: string };
  /** Set until the result has met its checks. */
  operation?: ToolOperation;
  /** What the model reads in place of the result that stays in the app's history. */
  replaced?: { readonly original: unknown; readonly text: Promise<string | undefined> | string };
  timer?: NodeJS.Timeout;
}

/** The session, user and tenant, as far as they are known. A loop with no session id may go on in a later request. */
export function askerOf({ identity }: Operation): string {
  return namedSessionKey(identity) ?? ownerOf(identity);
}

/** Whether every field of one is a field of the other, as when an app's validation adds defaults or strips extras. */
function differOnlyInFields(judged: unknown, met: unknown): boolean {
  if (typeof judged !== "object" || typeof met !== "object" || !judged || !met) return false;
  const within = (part: object, whole: object): boolean =>
    Object.entries(part).every(([key, value]) => isDeepStrictEqual(value, Reflect.get(whole, key)));
  return within(judged, met) || within(met, judged);
}

/** What became of a stored response's calls. It keeps no call, only a digest of them all. */
interface StoredTurn {
  readonly digest: string;
  readonly outcomes: readonly Pick<Ruling, "refusal" | "refusalId" | "arguments">[];
}

class HandedOverCalls {
  /** By the response's id, so that its calls count once however often the app fetches it. Oldest first. */
  readonly storedTurns = new Map<string, StoredTurn>();
  /** Turns whose every call was withheld, for APIs that want their refusals even so. Oldest first. */
  readonly refusedTurns = new Map<string, readonly Ruling[]>();
  /**
   * Tools for which the app has a gate somewhere. A call to one is judged in the response like any other, since the app
   * may not use that gate. Only its lookup of a stored result waits for the gate, which alone could return one.
   */
  readonly wrappedTools = new Set<string>();
  /** Least recently used first. */
  private readonly all = new Set<HandedOver>();
  private readonly byKey = new Map<string, HandedOver[]>();
  private readonly waitingByName = new Map<string, Set<HandedOver>>();

  get size(): number {
    return this.all.size;
  }

  /** Keeps a refused turn under each id by which a later request may refer to it. */
  rememberRefused(ids: readonly (string | undefined)[], turn: readonly Ruling[]): void {
    for (const id of ids) if (id) this.refusedTurns.set(id, turn);
    for (const id of this.refusedTurns.keys()) {
      if (this.refusedTurns.size <= MAX_CALLS) break;
      this.refusedTurns.delete(id);
    }
  }

  rememberStored(id: string, turn: StoredTurn): void {
    this.storedTurns.set(id, turn);
    if (this.storedTurns.size > MAX_CALLS) this.storedTurns.delete(this.storedTurns.keys().next().value as string);
  }

  withKey(key: string): readonly HandedOver[] | undefined {
    return this.byKey.get(key);
  }

  markUsed(call: HandedOver): void {
    if (this.all.delete(call)) this.all.add(call);
  }

  remember(call: HandedOver): void {
    const { key, name, operation } = call;
    this.all.add(call);
    this.byKey.set(key, [...(this.byKey.get(key) ?? []), call]);
    if (operation) {
      this.waitingByName.set(name, (this.waitingByName.get(name) ?? new Set()).add(call));
      call.timer = setTimeout(() => operation.cutShort("abandoned"), SPAN_WAITS_MS).unref();
    }
    if (this.all.size <= MAX_CALLS) return;
    const [oldest] = this.all;
    this.takeOperation(oldest as HandedOver)?.cutShort("abandoned");
    this.forget(oldest as HandedOver);
  }

  /** Forgets a call that the history needs nothing for. */
  release(call: HandedOver): void {
    if (!call.turn && !call.replaced) this.forget(call);
  }

  /** The call's operation, for whoever now has its result. */
  takeOperation(call: HandedOver): ToolOperation | undefined {
    const { operation, name } = call;
    call.operation = undefined;
    clearTimeout(call.timer);
    call.timer = undefined;
    const waiting = this.waitingByName.get(name);
    if (waiting?.delete(call) && waiting.size === 0) this.waitingByName.delete(name);
    return operation;
  }

  /** The operation that judged this very call in the model's response, as its id or its arguments show. */
  takeJudged(met: ToolOperation): ToolOperation | undefined {
    const waiting = this.waitingByName.get(met.toolName);
    if (!waiting) return undefined;
    const { callId } = met.call;
    const candidates = [...waiting].filter(({ operation }) => {
      const { ended, sessionKey, call } = operation as ToolOperation;
      return !ended && sessionKey === met.sessionKey && (!callId || !call.callId || callId === call.callId);
    });
    const found =
      candidates.find((each) => isDeepStrictEqual(each.arguments, met.arguments)) ??
      candidates.find((each) => each.key === callId || differOnlyInFields(each.arguments, met.arguments));
    if (!found) return undefined;
    this.release(found);
    return this.takeOperation(found);
  }

  private forget(call: HandedOver): void {
    this.all.delete(call);
    const others = this.byKey.get(call.key)?.filter((each) => each !== call);
    if (others?.length) this.byKey.set(call.key, others);
    else this.byKey.delete(call.key);
  }
}

export const handedOverIn = perRuntime(() => new HandedOverCalls());

/** Notes that the app has put a gate around a tool of this name. */
export function noteWrapped(toolName: string): void {
  handedOverIn(runtime).wrappedTools.add(toolName);
}
