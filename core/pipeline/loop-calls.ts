/** Judges the tool calls in a response, for an app that will run them where no gate can stand. */
import { createHash, randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { trace } from "@opentelemetry/api";
import { type Message, parseArguments, type ToolCallPart, textOf } from "../messages.ts";
import { scopes } from "../runtime.ts";
import { askerOf, handedOverIn } from "./handed-over.ts";
import { isWithheld, type Ruling, type Rulings, toText } from "./loop-format.ts";
import { gateFollows } from "./loop-scope.ts";
import type { ModelOperation, ModelRequest, ModelResponse } from "./model.ts";
import { ToolOperation } from "./tool.ts";

interface Judged {
  readonly ruling: Ruling;
  /** Set if the call goes to the app, and has no gate ahead of it. */
  readonly operation?: ToolOperation;
  readonly veto?: Error;
}

function argumentsOf(call: ToolCallPart): unknown {
  return call.arguments === "" ? {} : parseArguments(call.arguments);
}

/** Marks the last user message before item `end` of the history as the app wrote it. */
export function lastAsked(
  { history = [], format }: Pick<ModelRequest, "history" | "format">,
  end: number = history.length,
): string | undefined {
  for (let index = end - 1; index >= 0; index--) {
    const message = format?.toMessage(history[index] as never);
    const text = message?.role === "user" && textOf(message);
    if (text) return createHash("sha256").update(text).digest("base64");
  }
  return undefined;
}

/** Each call that an inner request let through stands for one call of the outer response. A framework may add an id. */
function wasJudgedInside(call: ToolCallPart, { judgedInside = [] }: ModelOperation): boolean {
  const at = judgedInside.findIndex(
    (known) => known.name === call.name && isDeepStrictEqual(argumentsOf(known), argumentsOf(call)),
  );
  return at >= 0 && judgedInside.splice(at, 1).length > 0;
}

async function judge(call: ToolCallPart, model: ModelOperation): Promise<Judged> {
  if (gateFollows(model, call.name) || wasJudgedInside(call, model)) return { ruling: { call } };
  const { name, id: callId } = call;
  const given = argumentsOf(call);
  const { parent, identity, callerContext, runtime } = model.outermost;
  // The calls go beside the model's span, or under it where only that keeps them in its trace.
  const context = trace.getSpan(callerContext) ? callerContext : model.outermost.context;
  const askedBy = new WeakRef(model.outermost);
  const ungated = handedOverIn(runtime).wrappedTools.has(name) ? "wrapped" : "unwrapped";
  const operation = scopes.run(
    { operation: parent, identity },
    () =>
      new ToolOperation({
        name,
        arguments: given,
        callId,
        context,
        runtime,
        layer: "response",
        ungated,
        askedBy,
        signal: model.signal,
      }),
  );
  const admitted = operation.admit();
  const stopped = admitted instanceof Promise ? await admitted : admitted;
  if (stopped) {
    const refusalId = randomUUID().replaceAll("-", "");
    return operation.conclude(stopped).then(
      (result) => ({ ruling: { call, refusal: toText(result), refusalId } }),
      (veto: Error) => ({ ruling: { call, refusal: veto.message, refusalId }, veto }),
    );
  }
  return { ruling: operation.arguments === given ? { call } : { call, arguments: operation.arguments }, operation };
}

/** Only the client's own caller is known to look at a refusal field. A framework would parse the empty answer. */
function takesRefusal(model: ModelOperation): boolean {
  if (model.request.outputType !== "json" && model.inner?.request.outputType !== "json") return true;
  return model.outermost === model && model.request.format?.loop?.hasRefusalField === true;
}

function digestOf(calls: readonly ToolCallPart[]): string {
  const spelt = JSON.stringify(calls.map(({ id, name, arguments: args }) => [id, name, args]));
  return createHash("sha256").update(spelt).digest("base64");
}

async function judgeTurn(response: ModelResponse, choice: number, model: ModelOperation): Promise<Ruling[]> {
  const { parts } = response.messages[choice] as Message;
  const calls = parts.filter((part) => part.type === "tool_call");
  if (calls.every(({ name }) => gateFollows(model, name))) return calls.map((call) => ({ call }));
  const { isStored, isFetched } = model.request;
  // A call that is left to a framework's gate has not been judged.
  const storedId = isStored && !calls.some(({ name }) => gateFollows(model, name)) ? response.id : undefined;
  const digest = storedId ? digestOf(calls) : "";
  const earlier = storedId && isFetched ? handedOverIn(model.runtime).storedTurns.get(storedId) : undefined;
  if (earlier?.digest === digest) return calls.map((call, index) => ({ call, ...earlier.outcomes[index] }));
  const judged = await Promise.all(calls.map((call) => judge(call, model)));
  if (storedId) {
    const outcomes = judged.map(({ ruling: { call: _call, ...outcome } }) => outcome);
    handedOverIn(model.runtime).rememberStored(storedId, { digest, outcomes });
  }
  const sources = response.callSources?.(choice);
  const rulings = judged.map(({ ruling }, index) => ({ ...ruling, source: sources?.[index] }));
  if (rulings.every(isWithheld)) {
    const { format, conversationId } = model.request;
    if (format?.loop?.resume)
      handedOverIn(model.runtime).rememberRefused([rulings[0]?.refusalId, response.id, conversationId], rulings);
    const veto = judged.find((each) => each.veto)?.veto;
    if (veto && !takesRefusal(model)) throw veto;
  }
  if (model.parent?.kind === "model") {
    const passed = rulings.filter((ruling) => !isWithheld(ruling));
    const enclosing = model.parent as ModelOperation;
    enclosing.judgedInside ??= [];
    enclosing.judgedInside.push(
      ...passed.map(({ call, arguments: args }) => ({ ...call, arguments: args ?? call.arguments })),
    );
  }
  const asked = lastAsked(model.request);
  let turn = rulings.some(isWithheld) ? { rulings, format: model.request.format?.name as string } : undefined;
  for (const { ruling, operation } of judged) {
    if (isWithheld(ruling) || !(turn || operation)) continue;
    const { id, name } = ruling.call;
    const args = ruling.arguments ?? argumentsOf(ruling.call);
    handedOverIn(model.runtime).remember({
      key: id ?? name,
      name,
      arguments: args,
      asker: askerOf(model.outermost),
      asked,
      turn,
      operation,
    });
    // The first call that remains marks the place to restore the others.
    turn = undefined;
  }
  return rulings;
}

/** Answers with the rulings, if any of them changes the response. */
export async function judgeCalls(model: ModelOperation, response: ModelResponse): Promise<Rulings | undefined> {
  const rulings = await Promise.all(response.messages.map((_, choice) => judgeTurn(response, choice, model)));
  const changes = (ruling: Ruling): boolean => isWithheld(ruling) || ruling.arguments !== undefined;
  return rulings.some((turn) => turn.some(changes)) ? rulings : undefined;
}
