/** Takes one recorded call through the pipeline, with its recorded outcome in place of the tool or the model. */

import * as attr from "../../../core/attributes.ts";
import { VetoError } from "../../../core/errors.ts";
import type { Message, Part, Role } from "../../../core/messages.ts";
import type { GuardDefinition } from "../../../core/pipeline/guard.ts";
import { ModelOperation, type ModelRequest } from "../../../core/pipeline/model.ts";
import type { Operation } from "../../../core/pipeline/operation.ts";
import { ToolOperation } from "../../../core/pipeline/tool.ts";
import type { ToolOutcome } from "../../../core/pipeline/tool-call.ts";
import { recordedReason } from "../../../core/pipeline/verdict.ts";
import type { Runtime } from "../../../core/runtime.ts";
import { PLAIN_MESSAGES } from "../../../guards/sandbox.ts";
import { usageOf } from "../../ingest/normalise.ts";
import { type Attributes, isVetoed, objectsIn, type SpanRecord, STATUS_ERROR, stringOf } from "../../span.ts";
import { messagesIn } from "../../texts/unpack.ts";
import { type Gap, gapIn, recorded } from "../recorded.ts";
import type { Unrecorded } from "./identity.ts";
import { despiteGap, despiteResultGap, type Interests } from "./uncertainty.ts";

export type Outcome =
  "stopped" | "withheld" | "needs_approval" | "deduplicated" | "modified" | "cannot_tell" | "allowed";

export interface Ruling {
  readonly outcome: Outcome;
  readonly guard?: string;
  readonly reason?: string;
}

/** What the steps of one replay share. */
export interface Stage {
  readonly runtime: Runtime;
  readonly interests: Interests;
  readonly unrecorded: Unrecorded;
  /** Sessions in which something that the model read is not known in full. */
  readonly unseen: Map<string, Gap>;
  sessionOf(span: SpanRecord): string | undefined;
  /** Gives an operation the time and the process of its span. */
  place<Placed extends Operation>(operation: Placed, span: SpanRecord): Placed;
}

const OUTCOMES = { deny: "stopped", ask: "needs_approval", replay: "deduplicated", modify: "modified" } as const;

const cannotTell = (reason: string): Ruling => ({ outcome: "cannot_tell", reason });

function rulingOf({ gate: { proposed } }: Operation, doubt: string | undefined, afterwards: boolean): Ruling {
  if (!proposed || (doubt && proposed.verdict.action === "modify"))
    return doubt ? cannotTell(doubt) : { outcome: "allowed" };
  const [action, reason] = [proposed.verdict.action, recordedReason(proposed.verdict)];
  return { outcome: afterwards && action === "deny" ? "withheld" : OUTCOMES[action], guard: proposed.guard, reason };
}

function adapt({ gate: { activeGuards } }: Operation, change: (guard: GuardDefinition) => GuardDefinition): void {
  activeGuards.splice(0, activeGuards.length, ...activeGuards.map(change));
}

const withoutQuotas = (guard: GuardDefinition): GuardDefinition => (guard.name === "quota" ? { name: "quota" } : guard);

function ignoreVeto(error: unknown): void {
  if (!(error instanceof VetoError)) throw error;
}

/** By the stored message, which is one object in all the spans that have it. */
const converted = new WeakMap<Attributes, { message: Message; gap: Gap | undefined }>();

function convert(stored: Attributes): { message: Message; gap: Gap | undefined } {
  const partOf = (part: Attributes): Part => {
    if (part.type === "text" || part.type === "reasoning")
      return { type: part.type, content: stringOf(part.content) ?? "" };
    const [id, name] = [stringOf(part.id), stringOf(part.name)];
    if (part.type === "tool_call") return { type: part.type, id, name: name ?? "", arguments: part.arguments };
    if (part.type === "tool_call_response")
      return { type: part.type, id, name, response: part.response ?? part.result };
    return { type: "other", kind: stringOf(part.type) ?? "" };
  };
  const known = converted.get(stored) ?? {
    message: { role: stored.role as Role, parts: objectsIn(stored.parts).map(partOf) },
    gap: gapIn(JSON.stringify(stored)),
  };
  converted.set(stored, known);
  return known;
}

export function messagesOf(attributes: Attributes, key: string): Message[] {
  return messagesIn(attributes, key).map((stored) => convert(stored).message);
}

/** As `recorded`, without putting the whole history together. */
function gapInHistory(attributes: Attributes): Gap | undefined {
  const gaps = messagesIn(attributes, attr.ATTR_INPUT_MESSAGES).map((stored) => convert(stored).gap);
  if (gaps.length === 0) return recorded(attributes[attr.ATTR_INPUT_MESSAGES]).gap;
  return gaps.includes("cut") ? "cut" : gaps.find(Boolean);
}

/** A vetoed call has no result, unless it was the result that a guard refused. */
function neverRan(span: SpanRecord): boolean {
  const aboutResult = /\bresult\b/.test(String(span.attributes[attr.ATTR_GUARD_REASON]));
  return isVetoed(span) && !aboutResult && !span.events.some(({ attributes }) => attributes.surface === "tool_result");
}

/** The loop and taint guards judge by what came before. */
function historyDoubt(call: ToolOperation, { interests, unseen }: Stage): string | undefined {
  const gap = unseen.get(call.sessionKey);
  const guard = call.gate.proposed?.guard;
  const depends = guard === "loop" || guard === "taint" || (!guard && interests.has(call.toolName, "sink"));
  return gap && depends ? `earlier content of the session was ${gap}` : undefined;
}

export async function replayTool(span: SpanRecord, stage: Stage, inside: () => Promise<void>): Promise<Ruling> {
  const { attributes, status } = span;
  const { interests, unseen } = stage;
  const name = stringOf(attributes[attr.ATTR_TOOL_NAME]) ?? span.name;
  const [args, result] = [recorded(attributes[attr.ATTR_TOOL_ARGUMENTS]), recorded(attributes[attr.ATTR_TOOL_RESULT])];
  const callId = stringOf(attributes[attr.ATTR_TOOL_CALL_ID]);
  const sessionId = stage.sessionOf(span);
  const call = stage.place(
    new ToolOperation({ name, arguments: args.value, callId, sessionId, runtime: stage.runtime, layer: "replay" }),
    span,
  );
  if (args.gap) adapt(call, (guard) => despiteGap(guard, args));
  if (result.gap) adapt(call, (guard) => despiteResultGap(guard, result));
  if (!stage.unrecorded.begin(call, interests.quotasOn(name), args.gap)) adapt(call, withoutQuotas);

  const refused = await call.admit();
  const lacking = stage.unrecorded.reason;
  const earlier = historyDoubt(call, stage);
  if (!refused) await call.enter(inside);
  const error = new Error(status.message);
  const failed = status.code === STATUS_ERROR && !isVetoed(span);
  const ran: ToolOutcome = failed ? { status: "threw", error } : { status: "returned", result: result.value };
  await call.conclude(refused ?? ran).catch((thrown) => thrown === error || ignoreVeto(thrown));

  const resultGap = refused || failed || neverRan(span) ? undefined : result.gap;
  // A masked secret is no address that a later call could have come by.
  if (resultGap && resultGap !== "masked") unseen.set(call.sessionKey, resultGap);
  if (earlier) return cannotTell(earlier);
  const doubts = [
    lacking,
    args.gap && interests.inArguments(name) && `its arguments were ${args.gap}`,
    interests.has(name, "requires_grant") && "grants are not recorded",
    resultGap && interests.inResult(name, resultGap) && `it would run, but its result was ${resultGap}`,
  ];
  return rulingOf(call, doubts.find(Boolean) || undefined, !refused);
}

export async function replayModel(span: SpanRecord, stage: Stage): Promise<Ruling> {
  const { attributes } = span;
  const output = attributes[attr.ATTR_OUTPUT_MESSAGES];
  const operation = attributes[attr.ATTR_OPERATION] as ModelRequest["operation"];
  const system = objectsIn(attributes[attr.ATTR_SYSTEM_INSTRUCTIONS]).map(({ content }) => stringOf(content) ?? "");
  const request: ModelRequest = {
    operation,
    provider: stringOf(attributes[attr.ATTR_PROVIDER]) ?? "",
    model: stringOf(attributes[attr.ATTR_REQUEST_MODEL] ?? attributes[attr.ATTR_RESPONSE_MODEL]),
    sessionId: stage.sessionOf(span),
    runtime: stage.runtime,
    history: messagesOf(attributes, attr.ATTR_INPUT_MESSAGES),
    format: PLAIN_MESSAGES,
    system: system.join("\n") || undefined,
  };
  const call = stage.place(new ModelOperation(request), span);
  const usage = usageOf(attributes);
  const hasUsage = (usage.input ?? usage.output) !== undefined;
  const answered = hasUsage || output !== undefined || span.status.code !== STATUS_ERROR;
  const inputGap = operation === "embeddings" ? undefined : gapInHistory(attributes);
  const outputGap = operation === "embeddings" || !answered ? undefined : recorded(output).gap;
  if (inputGap && inputGap !== "masked") stage.unseen.set(call.sessionKey, inputGap);

  if (!stage.unrecorded.begin(call, stage.interests.quotasOn(undefined))) adapt(call, withoutQuotas);
  const lacking = stage.unrecorded.reason;

  let sent = false;
  try {
    await call.admit();
    sent = true;
    const model = stringOf(attributes[attr.ATTR_RESPONSE_MODEL]);
    if (answered)
      await call.complete(() => ({
        model,
        messages: messagesOf(attributes, attr.ATTR_OUTPUT_MESSAGES),
        usage: hasUsage ? usage : undefined,
      }));
    else call.fail(new Error(span.status.message));
  } catch (error) {
    ignoreVeto(error);
  }
  const doubts = [
    lacking,
    inputGap && stage.interests.inText(inputGap) && `its input was ${inputGap}`,
    outputGap && stage.interests.inText(outputGap) && `its answer was ${outputGap}`,
  ];
  return rulingOf(call, doubts.find(Boolean) || undefined, sent);
}
