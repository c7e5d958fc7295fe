import { trace } from "@opentelemetry/api";
import { ATTR_LEDGER_KEY } from "../../../core/attributes.ts";
import { captureJson, captureText } from "../../../core/capture/value.ts";
import { errorMessage, errorType, warnOnce } from "../../../core/log.ts";
import { parseArguments } from "../../../core/messages.ts";
import type { Operation } from "../../../core/pipeline/operation.ts";
import type { ToolOutcome } from "../../../core/pipeline/tool-call.ts";
import { type Denial, deny, type MaybePromise, type Verdict } from "../../../core/pipeline/verdict.ts";
import { decode } from "../../../storage/records/codec.ts";
import type { Claim } from "./claim.ts";
import { type Identity, identify, mayShareResult, type Subject } from "./identity.ts";
import type { Call, Ledger, Reading } from "./ledger.ts";
import { isOwner, NOT_THE_OWNER, ownerFields } from "./owner.ts";
import { reconcile } from "./reconcile.ts";
import { acrossRekeying } from "./rekeying.ts";
import type { Ledgered } from "./settings.ts";

const FIRST_POLL_MS = 5;
const LAST_POLL_MS = 250;
const MAX_NOTE_CHARS = 500;
const DO_NOT_REPEAT = "Do not repeat it in another form; tell the user.";
const SUPERSEDED = deny("another worker took this call over before it could start", DO_NOT_REPEAT);

export const attempts: WeakMap<Operation, Attempt> = new WeakMap();

/** One dispatch of a ledgered tool or task, from its lookup to its outcome. */
export class Attempt {
  readonly subject: Subject;
  identity: Identity | undefined;
  /** The tool said that it failed before any effect. */
  harmless = false;
  private readonly settings: Ledgered;
  private readonly ledger: Ledger;
  private claim: Claim | undefined;
  private started = false;
  private settled = false;
  /** The body's own outcome while it runs, since a timeout can end the call and leave the body going. */
  private running: Promise<ToolOutcome> | undefined;

  constructor(subject: Subject, settings: Ledgered) {
    this.subject = subject;
    this.settings = settings;
    this.ledger = settings.ledger;
    attempts.set(subject.operation, this);
  }

  /** Answers nothing once the key is claimed, and otherwise with a replay or a denial. Waits for a call in flight. */
  async lookUp(signal?: AbortSignal): Promise<Verdict | undefined> {
    const { subject, settings } = this;
    const current = identify(subject);
    if ("action" in current) return current;
    try {
      await this.ledger.open();
      const rekeyed = subject.explicitId === undefined ? await acrossRekeying(subject, current, settings) : current;
      if ("action" in rekeyed) return rekeyed;
      const identity =
        rekeyed.anonymous && (await this.ledger.readUsed(rekeyed.anonymous.key)) ? rekeyed.anonymous : rekeyed;
      this.identity = identity;
      subject.operation.setAttributes({ [ATTR_LEDGER_KEY]: identity.key });
      return await this.contend(identity, signal);
    } catch (error) {
      return this.unavailable(error);
    }
  }

  /** Before a wait for a person. */
  pause(): Promise<Denial | undefined> {
    return this.step((claim) => claim.pause());
  }

  /** The last step before the tool. */
  begin(): MaybePromise<Denial | undefined> {
    this.started = this.claim?.permitsStart === true;
    if (this.started) return undefined;
    return this.step((claim) => claim.begin()).then((stop) => {
      this.started = !stop;
      return stop;
    });
  }

  watch(run: () => Promise<unknown>): Promise<unknown> {
    this.harmless = false;
    const result = run();
    const running: Promise<ToolOutcome> = result.then(
      (value) => over({ status: "returned", result: value }),
      (error) => over({ status: "threw", error }),
    );
    const over = (outcome: ToolOutcome): ToolOutcome => {
      if (this.running === running) this.running = undefined;
      return outcome;
    };
    this.running = running;
    return result;
  }

  async settle(outcome: ToolOutcome): Promise<void> {
    const { claim, running, settled: wasSettled } = this;
    this.settled = true;
    if (!claim) return;
    const { failure, envelope } = this.subject.operation;
    // Some tools, as MCP's do, report a failure as a result.
    if (outcome.status === "returned" && failure && !wasSettled) return this.settle({ status: "threw", ...failure });
    if (outcome.status === "returned") return claim.finish(this.ledger.completed(outcome.result, envelope));
    if (outcome.status !== "threw" && outcome.status !== "paused") return claim.withdraw();
    if (outcome.status === "paused" || (this.harmless && !running)) return claim.withdraw();
    this.reportUnknown();
    // The claim stays while the body runs on, so that nothing starts beside it and its late result is kept.
    if (running) return void running.then((eventual) => this.settle(eventual));
    const error = captureText(`${errorType(outcome.error)}: ${errorMessage(outcome.error)}`, MAX_NOTE_CHARS);
    return claim.finish({ status: "unknown", error });
  }

  /** The operation ended with no outcome. One that still comes is recorded over this. */
  abandon(): void {
    if (this.settled || !this.claim || this.running) return;
    if (this.started) this.reportUnknown();
    void (this.started ? this.claim.finish({ status: "unknown", error: "no outcome came" }) : this.claim.withdraw());
  }

  private async step(work: (claim: Claim) => Promise<boolean>): Promise<Denial | undefined> {
    try {
      return this.claim && (await work(this.claim)) ? undefined : SUPERSEDED;
    } catch (error) {
      return this.unavailable(error);
    }
  }

  private async contend(identity: Identity, signal: AbortSignal | undefined): Promise<Verdict | undefined> {
    const { ledger } = this;
    const { key } = identity;
    const call = this.describe(identity);
    const deadline = Date.now() + ledger.maxWaitMs;
    // Most keys are new, so the claim comes first and saves a read.
    let found: Reading | undefined;
    for (let pollMs = FIRST_POLL_MS; ; found = await ledger.read(key)) {
      if (found && found.status !== "not_executed") {
        const isOwn = isOwner(this.subject.operation, found.value);
        const conflict = isOwn ? this.conflictWith(found, identity) : this.barsStranger(found, identity);
        if (conflict) return conflict;
        if (found.status === "completed") return this.replay(found, identity);
        if (found.status !== "unknown") {
          if (Date.now() >= deadline || signal?.aborted) {
            return deny("the same call is still in flight", "Its result is not known yet. Ask again later.");
          }
          await ledger.waitForChange(key, Math.min(pollMs, deadline - Date.now()));
          pollMs = Math.min(pollMs * 2, LAST_POLL_MS);
          continue;
        }
        if (!this.settings.idempotent) {
          if (await this.reconciled(found)) continue;
          this.reportUnknown();
          if (!isOwn) return NOT_THE_OWNER;
          const hint = `It may have taken effect. ${DO_NOT_REPEAT} An operator can settle it by its key, ${key}.`;
          return deny("outcome unknown: an earlier attempt at this call ended with no result", hint);
        }
      }
      this.claim = await ledger.claim(key, call, found);
      if (this.claim) return found?.status === "unknown" ? undefined : this.refuseLookalike(identity);
    }
  }

  /** Comes after the claim, so that of two spellings that arrive together, the later sees the earlier one's entry. */
  private async refuseLookalike({ key, lookalikeKey }: Identity): Promise<Denial | undefined> {
    if (!lookalikeKey) return undefined;
    const rival = await this.ledger.index.take(lookalikeKey, key, (other) => this.ledger.readUsed(other));
    if (!rival || this.settings.exactIds) return undefined;
    const other = isOwner(this.subject.operation, rival.value) ? ` The other call's key is ${rival.key}.` : "";
    const hint = `It may be the same call. ${DO_NOT_REPEAT}${other}`;
    return deny(
      "this key is ambiguous: it differs from a used one only in case, spacing or look-alike characters",
      hint,
    );
  }

  private describe({ id, argumentsDigest }: Identity): Call {
    const { operation, name, callId, arguments: args } = this.subject;
    const traceId = trace.getSpanContext(operation.context)?.traceId;
    const shown = captureJson(parseArguments(args), MAX_NOTE_CHARS);
    return { name, id, callId, traceId, arguments: shown, argumentsDigest, ...ownerFields(operation) };
  }

  private conflictWith({ value, status }: Reading, { argumentsDigest }: Identity): Denial | undefined {
    if (value.argumentsDigest === argumentsDigest) return undefined;
    // A task's key stands for the whole job, so its first result answers for any arguments.
    if (this.ledger.kind === "task" && status !== "unknown") return undefined;
    const fate = status === "unknown" ? " (outcome unknown)" : "";
    return deny(`this key was already used with other arguments${fate}`, DO_NOT_REPEAT);
  }

  /**
   * Another's call that is in flight is waited for, since it may yet be withdrawn. One whose outcome is unknown may be
   * settled by the same call, which is how a client with no id retries, but is never taken from a known user.
   */
  private barsStranger({ value, status }: Reading, { argumentsDigest }: Identity): Denial | undefined {
    if (status === "completed") return NOT_THE_OWNER;
    if (status !== "unknown") return undefined;
    const takesOver = this.settings.idempotent && value.user !== undefined;
    return value.argumentsDigest !== argumentsDigest || takesOver ? NOT_THE_OWNER : undefined;
  }

  private replay({ value }: Reading, { unscoped }: Identity): Verdict {
    const { operation, name } = this.subject;
    if (unscoped && value.user === undefined && !mayShareResult(operation, value.session)) {
      warnOnce(
        `nothing tells a repeat of ${name} from another conversation's call. Use session(id, ...) or "id_from".`,
      );
      return deny("this call already ran, and with no session id its result is not given out again", DO_NOT_REPEAT);
    }
    if (value.result === undefined || (value.expiresAt ?? Infinity) <= Date.now()) {
      return deny("this call already ran and succeeded, but its result is not kept", DO_NOT_REPEAT);
    }
    if (value.envelope !== undefined) operation.envelope = decode(value.envelope);
    return { action: "replay", reason: "this call already ran", result: decode(value.result) };
  }

  /** Answers whether the entry is worth reading again. */
  private async reconciled(found: Reading): Promise<boolean> {
    const { name, arguments: args } = this.subject;
    const call = { name, key: found.key, arguments: args, startedAt: found.value.startedAt };
    const resolution = await reconcile(this.subject.operation.runtime, call, this.settings.reconciler);
    if (resolution) await this.ledger.resolve(found, resolution, "reconciler");
    // A worker may also have finished between the reading and the test of whether it lives.
    return (await this.ledger.read(found.key))?.stamp !== found.stamp;
  }

  private reportUnknown(): void {
    const severity = this.settings.idempotent ? "low" : "high";
    this.subject.operation.report({ rule: "outcome_unknown", category: "ledger", severity, surface: "tool_call" });
  }

  private unavailable(error: unknown): Denial {
    warnOnce(`a ledgered call was refused: ${errorMessage(error)}`);
    return deny(`the ledger's store cannot be used (${errorType(error)})`, "Try again later.");
  }
}
