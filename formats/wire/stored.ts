/** Judges an answer that the provider has kept: a retrieved or background response, a batch's results, a hosted run. */
import { createHash } from "node:crypto";
import { VetoError } from "../../core/errors.ts";
import { handedOverIn } from "../../core/pipeline/handed-over.ts";
import { UNIQUE_ID_LENGTH } from "../../core/pipeline/loop-history.ts";
import { ModelOperation, type ModelResponse, type ResponseChanges } from "../../core/pipeline/model.ts";
import { currentIdentity, type Runtime } from "../../core/runtime.ts";
import { perRuntime } from "../../core/runtime-state.ts";
import { anthropicFormat } from "../anthropic/index.ts";
import { converseEvents } from "../bedrock-converse/event-stream.ts";
import type { Format } from "../format.ts";
import { chatFormat } from "../openai-chat/index.ts";
import { responsesFormat } from "../openai-responses/index.ts";
import { ResponsesStreamReader } from "../openai-responses/stream.ts";
import { decompress, decompressor, encodingOf, isObject, parseJson, piecesOf, readBody, textOf } from "./body.ts";
import { type ExchangeOptions, exchangeRecognised } from "./exchange.ts";
import { type Frame, type Framing, ndjson, sse } from "./framing.ts";
import { type Send, type WireRequest, type WireResponse, withBody, withoutHeaders } from "./message.ts";
import { errorBody, refusal, refuseUnjudged } from "./refusal.ts";
import { decodedText } from "./response.ts";
import { rewrittenJson } from "./rewritten-json.ts";
import { type Json, withoutQuery } from "./routes.ts";
import { INLINE_AGENT, MISTRAL_CONVERSATION, type StoredKind, storedKindOf } from "./stored-paths.ts";

const MAX_REMEMBERED = 5000;
const OWN_TOOL =
  /"type":\s*"(?:function(?:[._]call(?:\.delta)?)?|custom|agent\.custom_tool_use)"|"(?:functionCall|invocationInputs)":/;
const MISTRAL_CALL = /"type":\s*"function\.call(?:\.delta)?"/;
/** The app's own labels, which may well include a `type`. */
const METADATA = /"metadata":\s*\{[^{}]*\}/g;
const NO_USAGE = { input: 0, output: 0 };
const BATCH_LINE = /^\s*\{[\s\S]*"custom_id"/;

type AnyFormat = Format<unknown, unknown, unknown>;

interface Judged {
  readonly operation: ModelOperation;
  readonly changes: ResponseChanges;
}

/** An app may poll, or fetch an answer again. Its calls count once. */
const judgedIn = perRuntime(() => new Map<string, Promise<Judged>>());

const chargedIn = perRuntime(() => new Set<string>());

/** Reads a response with its usage only if nothing has charged that yet. A missing usage would be estimated. */
function chargingOnce(runtime: Runtime, id: string): (response: ModelResponse) => ModelResponse {
  const charged = chargedIn(runtime);
  let isFirst: boolean | undefined;
  return (response) => {
    if (response.usage && isFirst === undefined) {
      isFirst = !charged.has(id) && !handedOverIn(runtime).storedTurns.has(id);
      charged.add(id);
      if (charged.size > MAX_REMEMBERED) charged.delete(charged.values().next().value as string);
    }
    return isFirst ? response : { ...response, usage: NO_USAGE };
  };
}

async function judge(format: AnyFormat, result: Json, url: string, options: ExchangeOptions): Promise<Judged> {
  const { runtime, operation: given } = options;
  const id = String(result.id);
  const isResponse = format === responsesFormat;
  // A response of OpenAI's repeats its request's settings, and its id leads to the conversation.
  const call = format.request(isResponse ? { ...result, instructions: null } : { model: result.model }, url);
  const sessionId = given?.sessionId ?? call.sessionId;
  const operation = new ModelOperation({
    ...call,
    ...given,
    previousId: id,
    continues: true,
    isFetched: true,
    sessionId,
    runtime,
  });
  // A batch's lines belong to no conversation that Belay has seen.
  if (isResponse && storedKindOf("GET", url) !== "batch") await operation.admit();
  // Only a background response has yet to be charged at its model's price.
  const changes = await operation.complete(() => {
    const response = format.response(result);
    return result.background ? chargingOnce(runtime, id)(response) : { ...response, usage: NO_USAGE };
  });
  return { operation, changes };
}

function judgeOnce(format: AnyFormat, result: Json, url: string, options: ExchangeOptions): Promise<Judged> {
  if (String(result.id).length < UNIQUE_ID_LENGTH) return judge(format, result, url, options);
  const judged = judgedIn(options.runtime);
  const { user, tenant } = currentIdentity();
  const key = createHash("sha256")
    .update(JSON.stringify([result.id, result.output ?? result.choices ?? result.content, user?.id, tenant]))
    .digest("base64");
  const judging = judged.get(key) ?? judge(format, result, url, options);
  judged.set(key, judging);
  judging.catch(() => judged.delete(key));
  if (judged.size > MAX_REMEMBERED) judged.delete(judged.keys().next().value as string);
  return judging;
}

/** The bytes of `text` with `result` as the guards leave it, or undefined if they change nothing. */
async function ruled(
  [format, result, place]: readonly [AnyFormat, Json, (changed: unknown) => unknown],
  text: string,
  url: string,
  options: ExchangeOptions,
): Promise<Uint8Array | undefined> {
  const { operation, changes } = await judgeOnce(format, result, url, options);
  if (!changes.rewrite && !changes.rulings) return undefined;
  return rewrittenJson(operation, place(format.apply?.(result, changes, {})), text);
}

function mayEnforce({ enforcement: { mode, modeIsDefault }, addedGuards }: Runtime): boolean {
  return mode === "block" || addedGuards.some(({ binding }) => binding || modeIsDefault);
}

async function passRetrieved(response: WireResponse, url: string, options: ExchangeOptions): Promise<WireResponse> {
  const whole = { ...response, body: await readBody(response.body) };
  const text = decodedText(whole, whole.body);
  const result = parseJson(text);
  if (!isObject(result) || !Array.isArray(result.output)) return whole;
  if (result.status === "queued" || result.status === "in_progress") {
    const isEarly = result.output.length > 0 && mayEnforce(options.runtime);
    return isEarly ? withBody(whole, Buffer.from(JSON.stringify({ ...result, output: [] }))) : whole;
  }
  const changed = await ruled([responsesFormat, result, (same) => same], text, url, options);
  return changed ? withBody(whole, changed) : whole;
}

/** Embeddings and legacy completions have none, since their content is not read. */
function formatOf({ choices, output, content }: Json): AnyFormat | undefined {
  if (Array.isArray(choices)) return choices.some((choice) => choice?.message) ? (chatFormat as AnyFormat) : undefined;
  return (Array.isArray(output) ? responsesFormat : Array.isArray(content) ? anthropicFormat : undefined) as AnyFormat;
}

async function passBatchLine({ bytes, chunk, source }: Frame, url: string, options: ExchangeOptions) {
  const line = (chunk ?? {}) as { response?: { body?: Json }; result?: { message?: Json } };
  const result = line.response?.body ?? line.result?.message;
  const format = result && formatOf(result);
  if (!result || !format) return bytes as Uint8Array;
  const place = (changed: unknown): object =>
    line.response
      ? { ...line, response: { ...line.response, body: changed } }
      : { ...line, result: { ...line.result, message: changed } };
  try {
    const changed = await ruled([format, result, place], source as string, url, options);
    return changed ? Buffer.concat([changed, Buffer.from("\n")]) : (bytes as Uint8Array);
  } catch (error) {
    if (!(error instanceof VetoError)) throw error;
    const failed = line.response
      ? { response: null, error: { code: "belay_veto", message: error.message } }
      : { result: { type: "errored", error: errorBody(error, 400) } };
    return ndjson.encode({ ...line, ...failed });
  }
}

function decodedBody({ headers, body }: WireResponse): AsyncIterable<Uint8Array> {
  const codec = decompressor(encodingOf(headers) ?? "");
  return codec ? decompress(body, codec) : piecesOf(body);
}

/** A file that does not begin as `opening` says is passed on as it comes. */
function mapFrames(
  response: WireResponse,
  framing: Framing,
  map: (frame: Frame) => Uint8Array | Promise<Uint8Array>,
  opening?: RegExp,
): WireResponse {
  async function* body(): AsyncGenerator<Uint8Array> {
    const splitter = framing.split();
    let start = "";
    let isOther = false;
    for await (const piece of decodedBody(response)) {
      if (opening && start.length < 1000) {
        start += textOf(piece.subarray(0, 1000));
        isOther = start.length >= 1000 && !opening.test(start);
        if (isOther) for (const { bytes } of splitter.end()) yield bytes as Uint8Array;
      }
      if (isOther) yield piece;
      else for (const frame of splitter.push(piece)) yield await map(frame);
    }
    for (const frame of splitter.end()) yield await map(frame);
  }
  return { ...response, headers: withoutHeaders(response.headers, "content-length", "content-encoding"), body: body() };
}

/** A file that is plainly no JSON keeps its headers, such as its length. */
async function passFile(response: WireResponse, url: string, options: ExchangeOptions): Promise<WireResponse> {
  const pieces = piecesOf(response.body);
  const first = await pieces.next();
  const unread = [first];
  const again = { next: async () => unread.pop() ?? pieces.next(), return: () => pieces.return(undefined) };
  const file = { ...response, body: { [Symbol.asyncIterator]: () => again } };
  const isOther =
    first.done || (!encodingOf(response.headers) && /^\s*[^\s{]/.test(textOf(first.value.subarray(0, 100))));
  return isOther ? file : mapFrames(file, ndjson, (line) => passBatchLine(line, url, options), BATCH_LINE);
}

/** The provider waits for a result to every call, so none can be withheld. A run that has tools of the app's is refused. */
async function passHosted(response: WireResponse, url: string, { runtime }: ExchangeOptions): Promise<WireResponse> {
  const type = String(response.headers["content-type"] ?? "application/json");
  if (INLINE_AGENT.test(url) && !converseEvents.contentType.test(type)) return response;
  const ownTool = MISTRAL_CONVERSATION.test(url) ? MISTRAL_CALL : OWN_TOOL;
  const errorIn = (text: string): Error | undefined =>
    ownTool.test(text.replace(METADATA, ""))
      ? refuseUnjudged(runtime, "hosted", url, "the tool calls of a hosted agent cannot be judged")
      : undefined;
  const framing = [sse, converseEvents].find(({ contentType }) => contentType.test(type));
  if (framing) {
    return mapFrames(response, framing, ({ bytes }) => {
      const error = errorIn(textOf(bytes as Uint8Array));
      if (error) throw error;
      return bytes as Uint8Array;
    });
  }
  // No hosted agent answers so. Another service may be streaming.
  if (!/[/+]json\b/i.test(type)) return response;
  const body = await readBody(response.body, Infinity);
  const error = errorIn(decodedText(response, body));
  return error ? refusal(error, 400) : { ...response, body };
}

/** A background response's events, from the start or from where the app left off. */
function passResumed(
  request: WireRequest,
  response: WireResponse,
  url: string,
  options: ExchangeOptions,
): Promise<WireResponse> {
  const id = url.slice(url.lastIndexOf("/") + 1);
  const charge = chargingOnce(options.runtime, id);
  class Reader extends ResponsesStreamReader {
    override response(): ModelResponse {
      return charge(super.response());
    }
  }
  const route = { path: /$/, format: { ...responsesFormat, reader: () => new Reader() }, framing: sse };
  const body = { stream: true, previous_response_id: id };
  const call = { ...responsesFormat.request(body, url), isFetched: true };
  return exchangeRecognised({ route, body, call }, request, async () => response, options);
}

/** As `exchange`, for a request that `storedKindOf` knows. The request itself is never changed. */
export async function exchangeStored(
  kind: StoredKind,
  request: WireRequest,
  send: Send,
  options: ExchangeOptions,
): Promise<WireResponse> {
  const response = await send(request);
  const url = withoutQuery(request.url);
  options.runtime.startup?.readSettings();
  if (response.status >= 300) return response;
  if (kind === "hosted") return passHosted(response, url, options);
  if (kind === "batch") return passFile(response, url, options);
  if (sse.contentType.test(String(response.headers["content-type"])))
    return passResumed(request, response, url, options);
  return passRetrieved(response, url, options).catch((error) => {
    if (error instanceof VetoError) return refusal(error, 400);
    throw error;
  });
}
