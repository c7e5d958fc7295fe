/**
 * Lets one replica go on from a response that another gave: it restores the calls that the other withheld, and checks
 * the results of those that it let through. Each record is sealed under what the next request's history shows of it.
 */
import { ROOT_CONTEXT, TraceFlags, trace } from "@opentelemetry/api";
import { digest } from "../../core/digest.ts";
import { type Identity, namedSessionKey, ownerOf } from "../../core/identity.ts";
import { type Message, type Part, parseArguments } from "../../core/messages.ts";
import { defineGuard } from "../../core/pipeline/guard.ts";
import { type HandedOver, handedOverIn } from "../../core/pipeline/handed-over.ts";
import { lastAsked } from "../../core/pipeline/loop-calls.ts";
import { isWithheld, type Ruling, type Rulings } from "../../core/pipeline/loop-format.ts";
import { UNIQUE_ID_LENGTH } from "../../core/pipeline/loop-history.ts";
import type { ModelOperation, ModelRequest } from "../../core/pipeline/model.ts";
import { ToolOperation } from "../../core/pipeline/tool.ts";
import { currentIdentity, type Runtime } from "../../core/runtime.ts";
import { perRuntime } from "../../core/runtime-state.ts";
import type { SharedValues } from "../../sdk/shared-values.ts";
import { readSealed, writeSealed } from "./sealed.ts";

const MAX_SETTLED = 50_000;
/** The replica that judged a call has its span, so another's check of its result exports none. */
const UNSAMPLED = trace.setSpanContext(ROOT_CONTEXT, {
  traceId: "1".repeat(32),
  spanId: "1".repeat(16),
  traceFlags: TraceFlags.NONE,
  isRemote: true,
});

type Shared = Pick<HandedOver, "key" | "name" | "arguments" | "asked" | "turn">;

const isUnique = (id: string | undefined): id is string => id !== undefined && id.length >= UNIQUE_ID_LENGTH;
const askerOf = (identity: Identity): string => namedSessionKey(identity) ?? ownerOf(identity);
const refusedName = (identity: Identity, id: string): string => digest(["refused", ownerOf(identity), id]);

/** An id that repeats from one response to the next names a call only together with its question and its arguments. */
function callName(identity: Identity, { key, name, arguments: args, asked }: Shared, id: string | undefined): string {
  return isUnique(id) ? ownerOf(identity) + id : digest([askerOf(identity), key, name, args, asked]);
}

/** Nothing for a history too malformed to read, which is the guards' or the provider's to refuse. */
function messagesOf({ history = [], format }: ModelRequest): Message[] | undefined {
  try {
    return format && history.map((item) => format.toMessage(item as never));
  } catch {
    return undefined;
  }
}

/** Notes the ids that a format looks up. */
class AskedIds extends Map<string, readonly Ruling[]> {
  readonly asked = new Set<string>();

  override get(id: string): undefined {
    this.asked.add(id);
    return undefined;
  }
}

class SharedCalls {
  private readonly runtime: Runtime;
  readonly store: () => SharedValues | undefined;
  /** The names of calls for which the store has nothing more to give. */
  private readonly settled = new Set<string>();

  constructor(runtime: Runtime, store: () => SharedValues | undefined) {
    this.runtime = runtime;
    this.store = store;
  }

  async publish(
    store: SharedValues,
    { request, response, identity }: ModelOperation,
    rulings?: Rulings,
  ): Promise<void> {
    const handedOver = handedOverIn(this.runtime);
    const records = new Map<string, unknown>();
    const asked = lastAsked(request);
    for (const part of response?.messages.flatMap(({ parts }) => parts) ?? []) {
      if (part.type !== "tool_call") continue;
      const known = handedOver
        .withKey(part.id ?? part.name)
        ?.filter((each) => each.asker === askerOf(identity) && each.asked === asked);
      for (const { key, name, arguments: args, turn } of known ?? []) {
        const shared = { key, name, arguments: args, asked, turn };
        const recordName = callName(identity, shared, part.id);
        records.set(recordName, shared);
        if (!turn) this.settle(recordName);
      }
    }
    for (const turn of request.format?.loop?.resume ? (rulings ?? []) : []) {
      if (turn.length === 0 || !turn.every(isWithheld)) continue;
      for (const id of [turn[0]?.refusalId, response?.id, request.conversationId])
        if (id) records.set(refusedName(identity, id), turn);
    }
    await Promise.all([...records].map(([name, record]) => writeSealed(store, name, record, identity)));
  }

  async recall(store: SharedValues, request: ModelRequest): Promise<void> {
    const identity = {
      ...currentIdentity(),
      sessionId: currentIdentity().sessionId ?? request.sessionId ?? this.runtime.defaultSessionId,
    };
    const sought = new Map<string, Promise<void>>();
    const messages = messagesOf(request);
    if (!messages) return;
    const lastReply = messages.findLastIndex((message) => message.role === "assistant");
    const seek = (part: Part, at: number): void => {
      if (part.type !== "tool_call" && !(part.type === "tool_call_response" && isUnique(part.id))) return;
      const { id, name = "" } = part;
      const args = part.type === "tool_call" && !isUnique(id) ? parseArguments(part.arguments) || {} : undefined;
      const seen = { key: id ?? name, name, arguments: args, asked: isUnique(id) ? undefined : lastAsked(request, at) };
      const recordName = callName(identity, seen, id);
      const local = handedOverIn(this.runtime)
        .withKey(seen.key)
        ?.filter(
          (each) => callName(identity, each, id) === recordName && (isUnique(id) || each.asker === askerOf(identity)),
        );
      // Another conversation may have made the very same call under a repeated id.
      const mayBeNew = !isUnique(id) && at === lastReply;
      const isKnown = mayBeNew
        ? local?.some(({ operation }) => operation)
        : local?.length || this.settled.has(recordName);
      if (!isKnown && !sought.has(recordName)) sought.set(recordName, this.adopt(store, recordName, identity, id));
    };
    for (const [at, message] of messages.entries()) for (const part of message.parts) seek(part, at);
    await Promise.all([...sought.values(), this.recallRefused(store, request, identity)]);
  }

  private async adopt(
    store: SharedValues,
    recordName: string,
    identity: Identity,
    callId: string | undefined,
  ): Promise<void> {
    const shared = await readSealed<Shared>(store, recordName);
    if (!shared?.turn) this.settle(recordName);
    if (!shared) return;
    const { runtime } = this;
    const { name, arguments: args } = shared;
    const operation = new ToolOperation({
      ...identity,
      name,
      arguments: args,
      callId,
      runtime,
      context: UNSAMPLED,
      layer: "response",
      ungated: "unwrapped",
    });
    // The call was counted where it was judged.
    const { activeGuards } = operation.gate;
    activeGuards.splice(0, activeGuards.length, ...activeGuards.filter(({ tool }) => tool?.result || !tool?.settle));
    handedOverIn(runtime).remember({ ...shared, asker: askerOf(identity), operation });
  }

  private async recallRefused(
    store: SharedValues,
    { format, history, previousId }: ModelRequest,
    identity: Identity,
  ): Promise<void> {
    const loop = format?.loop;
    if (!loop?.resume || !history) return;
    const handedOver = handedOverIn(this.runtime);
    const lookups = new AskedIds();
    loop.resume(history, previousId, lookups);
    const found = new Map<string, readonly Ruling[]>();
    for (const id of lookups.asked) {
      const turn = await readSealed<readonly Ruling[] | null>(store, refusedName(identity, id));
      if (turn === null) handedOver.refusedTurns.delete(id);
      if (!turn) continue;
      found.set(id, turn);
      handedOver.rememberRefused([id], turn);
    }
    // A turn that the format uses up is used up for every replica.
    const left = new Map(found);
    if (found.size > 0) loop.resume(history, previousId, left);
    for (const id of found.keys())
      if (!left.has(id)) await writeSealed(store, refusedName(identity, id), null, identity);
  }

  private settle(name: string): void {
    if (this.settled.size >= MAX_SETTLED) this.settled.clear();
    this.settled.add(name);
  }
}

const sharingIn = perRuntime((): { calls?: SharedCalls } => ({}));

/** Records each response's calls in `store`, whenever the policy in force has a shared one. */
export function shareCalls(runtime: Runtime, store: () => SharedValues | undefined): void {
  const calls = new SharedCalls(runtime, store);
  sharingIn(runtime).calls = calls;
  const answered = (call: ModelOperation, rulings?: Rulings): Promise<void> | undefined => {
    const values = store();
    return values && calls.publish(values, call, rulings);
  };
  runtime.addedGuards = [...runtime.addedGuards, defineGuard({ name: "replicas", passive: true, model: { answered } })];
}

/** Takes in what other replicas know of the calls in a request's history. Rejects if the store cannot answer. */
export function recallCalls(runtime: Runtime, request: ModelRequest): Promise<void> | undefined {
  const { calls } = sharingIn(runtime);
  const store = request.format?.loop && calls?.store();
  return store && calls?.recall(store, request);
}
