/** Finds the history behind a tool call, since one process, or one request, may hold the histories of many users. */
import type { ModelOperation } from "../../../core/pipeline/model.ts";
import type { Operation } from "../../../core/pipeline/operation.ts";
import type { ToolOperation } from "../../../core/pipeline/tool.ts";
import { SessionMap } from "../../../storage/sessions/map.ts";
import type { Unseen } from "./replies.ts";

const MAX_HISTORIES = 64;
const MAX_RESPONSES = 5000;
/** A history that has not been sent for this long is over. */
const ACTIVE_MS = 600_000;

export interface History extends Unseen {
  /** The ids of its trusted texts and suspect passages, and of those among them that its latest turn brought. */
  readonly vouchers: ReadonlySet<string>;
  readonly latest: ReadonlySet<string>;
  readonly sentAt: number;
}

interface Shared {
  /** The latest form of each history. */
  active: History[];
  /** The ids of the trusted results of the calls that no history asked for. */
  readonly unasked: Set<string>;
  /** By the id of a response that the provider keeps, the vouchers that led to it. */
  readonly byResponse: Map<string, ReadonlySet<string>>;
}

/** A run or a session id says that all in it is one conversation. */
export function isOneConversation(operation: Operation): boolean {
  return !/^(?:process|request):/.test(operation.sessionKey);
}

function includesAll(whole: ReadonlySet<string>, part: Iterable<string>): boolean {
  for (const each of part) if (!whole.has(each)) return false;
  return true;
}

export class Histories {
  private readonly byOperation = new WeakMap<Operation, History>();
  private readonly bySession = new SessionMap<Shared>(() => ({
    active: [],
    unasked: new Set(),
    byResponse: new Map(),
  }));

  /** The history that a model call sent, or that asked for a tool call or for one around it. */
  of(operation: Operation | undefined): History | undefined {
    return operation && (this.byOperation.get(operation) ?? this.of(operation.parent));
  }

  noteSent(call: ModelOperation, sent: History): void {
    const isApart = !isOneConversation(call);
    const { previousId = "" } = call.request;
    const around = isApart ? this.of(call.parent) : undefined;
    const earlier = around?.vouchers ?? (isApart ? this.bySession.get(call).byResponse.get(previousId) : undefined);
    const history = {
      ...sent,
      vouchers: earlier ? new Set([...earlier, ...sent.vouchers]) : sent.vouchers,
      texts: around ? [...around.texts, ...sent.texts] : sent.texts,
      isHidden: sent.isHidden || around?.isHidden === true,
    };
    this.byOperation.set(call, history);
    if (call.request.operation === "embeddings" || !(isApart || sent.isHidden || sent.texts.length > 0)) return;
    const shared = this.bySession.get(call);
    const texts = new Set(history.texts);
    const goesOn = (each: History): boolean =>
      includesAll(history.vouchers, each.vouchers) &&
      includesAll(texts, each.texts) &&
      history.isHidden >= each.isHidden;
    const others = shared.active.filter((each) => !goesOn(each) && (!isApart || sent.sentAt - each.sentAt < ACTIVE_MS));
    shared.active = [...others.slice(1 - MAX_HISTORIES), history];
  }

  noteResponse(call: ModelOperation, responseId: string): void {
    const vouchers = this.byOperation.get(call)?.vouchers;
    if (!vouchers || isOneConversation(call)) return;
    const { byResponse } = this.bySession.get(call);
    byResponse.delete(responseId);
    if (byResponse.set(responseId, vouchers).size > MAX_RESPONSES)
      byResponse.delete(byResponse.keys().next().value ?? "");
  }

  noteCall(call: ToolOperation): void {
    const asker = call.call.askedBy?.deref();
    const history = asker && this.byOperation.get(asker);
    if (history) this.byOperation.set(call, history);
  }

  noteTrustedResult(call: ToolOperation, id: string): void {
    if (call.serverRequest || isOneConversation(call) || this.of(call)) return;
    const { unasked } = this.bySession.get(call);
    if (unasked.size < MAX_RESPONSES * 100) unasked.add(id);
  }

  /** The unseen pasts that may have led to a call in this session. */
  unseenBefore(call: Operation, session: Operation): readonly Unseen[] {
    const own = this.of(call);
    const others = own && !isOneConversation(session) ? [] : (this.bySession.peek(session)?.active ?? []);
    return (own ? [own, ...others] : others).filter(({ texts, isHidden }) => isHidden || texts.length > 0);
  }

  /** Whether a destination is vouched for, given the test of whether one of some trusted texts names it. */
  vouches(call: ToolOperation, session: Operation, isNamedIn: (ids?: ReadonlySet<string>) => boolean): boolean {
    if (isOneConversation(session)) return isNamedIn();
    const own = this.of(call);
    if (own) return isNamedIn(own.vouchers);
    const shared = this.bySession.peek(session);
    if (session.serverRequest || !shared || shared.active.length === 0) return isNamedIn();
    // The app made this call itself, for any one of the histories.
    return isNamedIn(shared.unasked) || shared.active.every(({ vouchers }) => isNamedIn(vouchers));
  }
}
