import { setTimeout as sleep } from "node:timers/promises";
import { errorMessage, warnOnce } from "../../../core/log.ts";
import { redact } from "../../../core/redaction/index.ts";
import { scopes } from "../../../core/runtime.ts";
import { perRuntime } from "../../../core/runtime-state.ts";
import { spaceOf } from "../../../storage/location.ts";
import { ownerTag, type Tagged } from "../../../storage/owner-tag.ts";
import { Records } from "../../../storage/records/index.ts";
import type { Policy } from "../../policy.ts";
import { sessionLocation } from "../../session-store.ts";
import { defaultingToLedger, locationOf } from "../../store-location.ts";
import { type ApprovalDecision, type Approver, approverInCodeOf } from "./approver.ts";
import { type ApprovalStore, type HeldCall, MAX_PENDING, type OpenRequest, POLL_MS, usableUntil } from "./store.ts";
import { type ApprovalState, decisionOf } from "./wire.ts";

/** Long enough for the other calls that joined a request to read how it ended. */
const KEPT_AFTER_USE_MS = 10_000;

/** The latest request for one digest. It holds nothing of the call. */
interface Entry extends ApprovalState, Tagged {
  readonly id: string;
  readonly createdAt: number;
  readonly expiresAt: number;
  readonly used?: boolean;
}

/** A request that this process's handler has yet to answer. */
interface Question {
  /** Resolves once the answer is stored, and rejects if the handler or the store fails. */
  readonly answered: Promise<void>;
  readonly cancel: () => void;
  /** The ids of the calls that are waiting for it. */
  readonly waiting: Set<string>;
  readonly announceIfLate: () => void;
}

const questionsOf = perRuntime(() => new Map<string, Question>());

const isOpen = (entry: Entry): boolean => !entry.used && entry.expiresAt > Date.now();

function stateOf(answer: unknown): ApprovalState {
  const { approved, by, note } = (
    typeof answer === "boolean" ? { approved: answer } : Object(answer)
  ) as ApprovalDecision;
  const text = (value: unknown): string | null => (value == null ? null : redact(String(value)));
  return { status: approved === true ? "approved" : "denied", decided_by: text(by), note: text(note) };
}

/** The requests that a handler in code decides. */
export class HandlerApprovals implements ApprovalStore {
  private readonly policy: Policy;
  private readonly records: Records<Entry>;

  /** `lasting` requests are kept with the policy's sessions, or in the default file if it sets `approval.wait`. */
  constructor(policy: Policy, lasting: boolean) {
    const { sessions, approval } = policy.rules;
    const isStored = lasting && (approval?.wait !== undefined || sessionLocation(policy) !== undefined);
    const location = locationOf(
      policy,
      "sessions",
      isStored ? defaultingToLedger(policy, sessions) : { storage: "memory" },
    );
    this.policy = policy;
    this.records = new Records(location.backend, spaceOf(location, "approval"));
  }

  async open(call: HeldCall): Promise<OpenRequest> {
    const { digest } = call;
    const approver = approverInCodeOf(this.policy).current as Approver;
    const fresh: Entry = {
      id: call.id,
      owner: ownerTag(call),
      createdAt: Date.now(),
      expiresAt: call.expiresAt,
      status: "pending",
      decided_by: null,
      note: null,
    };
    const opened = (await this.change(digest, (known) => (known && isOpen(known) ? known : fresh))) as Entry;
    const { id, expiresAt } = opened;
    // The process that was asked first may be gone, and its answer with it.
    const question =
      opened.status === "pending" ? (questionsOf(this.policy).get(id) ?? this.ask(approver, call, opened)) : undefined;
    question?.waiting.add(call.id);
    const leave = async (): Promise<void> => {
      question?.waiting.delete(call.id);
      question?.announceIfLate();
    };
    const spend = (): Promise<Entry | undefined> => this.spend(digest, id);
    let taken: Entry | undefined;
    return {
      id,
      expiresAt,
      decision: (signal) => (question ? this.wait(digest, opened, question, signal) : Promise.resolve(opened)),
      async use() {
        taken = await spend();
        return taken !== undefined;
      },
      release: async () => {
        // It takes the place of a request that an identical call has opened since.
        const restored = (known?: Entry) => (known && isOpen(known) ? { ...taken, id: known.id } : taken) as Entry;
        if (taken)
          await this.change(digest, (known) =>
            known && isOpen(known) && known.status !== "pending" ? known : restored(known),
          );
      },
      leave,
      async withdraw() {
        question?.cancel();
        await spend();
      },
    };
  }

  private ask(approver: Approver, { digest, ...call }: HeldCall, { id, expiresAt }: Entry): Question {
    const questions = questionsOf(this.policy);
    if (questions.size >= MAX_PENDING)
      throw new RangeError(`${MAX_PENDING} calls are waiting for the handler already.`);
    const unwanted = new AbortController();
    const forget = (): void => {
      clearTimeout(timer);
      questions.delete(id);
    };
    const cancel = (): void => {
      if (!questions.has(id)) return;
      forget();
      unwanted.abort();
    };
    // A timer holds the scope that it was made in, and with it the whole run.
    const timer = scopes.exit(() => setTimeout(cancel, expiresAt - Date.now()).unref());
    const waiting = new Set<string>();
    let untold: ApprovalState | undefined;
    const announceIfLate = (): void => {
      if (!untold || waiting.size > 0) return;
      const { tool, callId, agent, sessionId, user, tenant } = call;
      const decision = decisionOf(untold);
      untold = undefined;
      approverInCodeOf(this.policy).announce?.({
        id,
        tool,
        callId,
        agent,
        sessionId,
        userId: user?.id,
        tenant,
        ...decision,
      });
    };
    const answer = async (): Promise<void> => {
      const state = stateOf(await approver({ ...call, id, expiresAt, signal: unwanted.signal }));
      if (!unwanted.signal.aborted && (await this.decide(digest, id, state))) untold = state;
      announceIfLate();
    };
    const answered = answer()
      .catch((error: unknown) => (unwanted.signal.aborted ? undefined : Promise.reject(error)))
      .finally(forget);
    answered.catch((error: unknown) => warnOnce(`could not ask for approval: ${errorMessage(error)}`));
    const question = { answered, cancel, waiting, announceIfLate };
    questions.set(id, question);
    return question;
  }

  private async wait(
    digest: string,
    { id, expiresAt }: Entry,
    question: Question,
    signal: AbortSignal,
  ): Promise<ApprovalState> {
    let wake = new AbortController();
    let settled = false;
    const interrupt = (): void => wake.abort();
    const finish = (): void => {
      settled = true;
      interrupt();
    };
    question.answered.then(finish, finish);
    signal.addEventListener("abort", interrupt);
    while (true) {
      wake = new AbortController();
      if (settled) await question.answered;
      const entry = (await this.records.get(digest))?.value;
      if (entry?.id !== id)
        return { status: expiresAt > Date.now() ? "used" : "expired", decided_by: null, note: null };
      if (entry.status !== "pending" || signal.aborted) return entry;
      await sleep(POLL_MS, undefined, { signal: wake.signal }).catch(() => {});
    }
  }

  /** The first answer counts, of all the processes that were asked. */
  private async decide(digest: string, id: string, state: ApprovalState): Promise<boolean> {
    let decided: Entry | undefined;
    await this.change(digest, (known) => {
      const isPending = known?.id === id && isOpen(known) && known.status === "pending";
      decided = isPending
        ? { ...known, ...state, expiresAt: usableUntil(known.createdAt, known.expiresAt) }
        : undefined;
      return decided ?? known;
    });
    return decided !== undefined;
  }

  /** Answers with the entry as it was, unless it could no longer be used. */
  private async spend(digest: string, id: string): Promise<Entry | undefined> {
    let taken: Entry | undefined;
    await this.change(digest, (known) => {
      taken = known?.id === id && isOpen(known) ? known : undefined;
      return taken ? { ...taken, used: true, expiresAt: Date.now() + KEPT_AFTER_USE_MS } : known;
    });
    return taken;
  }

  /** Runs `next` again if another writer came between. */
  private async change(
    digest: string,
    next: (known: Entry | undefined) => Entry | undefined,
  ): Promise<Entry | undefined> {
    while (true) {
      const known = await this.records.get(digest);
      const entry = next(known?.value);
      if (!entry || entry === known?.value || (await this.records.swap(digest, known?.stamp, entry))) return entry;
    }
  }
}
