/** Judges an answer that the provider has kept: a retrieved response or completion, a batch's results, a hosted run. */
import { createHash } from "node:crypto";
import { VetoError } from "../../core/errors.ts";
import { UNIQUE_ID_LENGTH } from "../../core/pipeline/loop-history.ts";
import { ModelOperation, type ResponseChanges } from "../../core/pipeline/model.ts";
import { currentIdentity, type Runtime } from "../../core/runtime.ts";
import { perRuntime } from "../../core/runtime-state.ts";
import { anthropicFormat } from "../anthropic/index.ts";
import { converseEvents } from "../bedrock-converse/event-stream.ts";
import type { Format } from "../format.ts";
import { geminiFormat } from "../gemini/index.ts";
import { chatFormat } from "../openai-chat/index.ts";
import { NO_USAGE } from "../openai-responses/background.ts";
import { responsesFormat } from "../openai-responses/index.ts";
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
const BATCH_LINE = /^\s*\{[\s\S]*"(?:custom_id|key|response|candidates)"/;

type AnyFormat = Format<unknown, unknown, unknown>;

interface Judged {
  readonly operation: ModelOperation;
  readonly changes: ResponseChanges;
}

/** An app may poll, or fetch an answer again. Its calls count once. */
const judgedIn = perRuntime(() => new Map<string, Promise<Judged>>());

const idOf = ({ id, responseId }: Json): string => String(id ?? responseId);

async function judge(format: AnyFormat, result: Json, url: string, options: ExchangeOptions): Promise<Judged> {
  const { runtime, operation: given } = options;
  // A response of OpenAI's repeats its request's settings, and its id leads to the conversation.
  const settings =
    format === responsesFormat ? { ...result, instructions: null } : { model: result.model, store: true };
  const call = format.request(settings, url);
  const sessionId = given?.sessionId ?? call.sessionId;
  const operation = new ModelOperation({
    ...call,
    ...given,
    previousId: idOf(result),
    continues: true,
    isFetched: true,
    sessionId,
    runtime,
  });
  // A batch's lines belong to no conversation that Belay has seen.
  if (storedKindOf("GET", url) !== "batch") await operation.admit();
  // Only a background response has yet to be charged at its model's price.
  const changes = await operation.complete(() => {
    const response = format.response(result);
    return result.background && response.usage ? response : { ...response, usage: NO_USAGE };
  });
  return { operation, changes };
}

function judgeOnce(format: AnyFormat, result: Json, url: string, options: ExchangeOptions): Promise<Judged> {
  if (idOf(result).length < UNIQUE_ID_LENGTH) return judge(format, result, url, options);
  const judged = judgedIn(options.runtime);
  const { user, tenant } = currentIdentity();
  const answer = result.output ?? result.choices ?? result.content ?? result.candidates;
  const key = createHash("sha256")
    .update(JSON.stringify([idOf(result), answer, user?.id, tenant]))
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
  const format = isObject(result) && formatOf(result);
  if (!format) return whole;
  if (Array.isArray(result.output) && (result.status === "queued" || result.status === "in_progress")) {
    const isEarly = result.output.length > 0 && mayEnforce(options.runtime);
    return isEarly ? withBody(whole, Buffer.from(JSON.stringify({ ...result, output: [] }))) : whole;
  }
  const changed = await ruled([format, result, (same) => same], text, url, options);
  return changed ? withBody(whole, changed) : whole;
}

/** Embeddings and legacy completions have none, since their content is not read. */
function formatOf({ choices, output, content, candidates }: Json): AnyFormat | undefined {
  if (Array.isArray(candidates))
    return candidates.some((each) => each?.content?.parts) ? (geminiFormat as AnyFormat) : undefined;
  if (Array.isArray(choices)) return choices.some((choice) => choice?.message) ? (chatFormat as AnyFormat) : undefined;
  return (Array.isArray(output) ? responsesFormat : Array.isArray(content) ? anthropicFormat : undefined) as AnyFormat;
}

interface BatchLine {
  readonly result: Json | undefined;
  readonly withResult: (changed: unknown) => unknown;
  /** The line as its API writes a failure. */
  readonly withError: (veto: VetoError) => object;
}

function readBatchLine(line: Json): BatchLine {
  const { response, result } = line as { response?: Json; result?: Json };
  // OpenAI and Mistral
  if (response?.body) {
    return {
      result: response.body as Json,
      withResult: (body) => ({ ...line, response: { ...response, body } }),
      withError: ({ message }) => ({ ...line, response: null, error: { code: "belay_veto", message } }),
    };
  }
  // Anthropic
  if (result) {
    return {
      result: result.message as Json,
      withResult: (message) => ({ ...line, result: { ...result, message } }),
      withError: (veto) => ({ ...line, result: { type: "errored", error: errorBody(veto, 400) } }),
    };
  }
  // Gemini, whose response stands beside its request's key, or alone.
  return {
    result: (response ?? line).candidates ? (response ?? line) : undefined,
    withResult: (changed) => (response ? { ...line, response: changed } : changed),
    withError: ({ message }) => ({ key: line.key, error: { code: 400, message } }),
  };
}

async function passBatchLine({ bytes, chunk = {}, source }: Frame, url: string, options: ExchangeOptions) {
  const { result, withResult, withError } = readBatchLine(chunk as Json);
  const format = result && formatOf(result);
  if (!result || !format) return bytes as Uint8Array;
  try {
    const changed = await ruled([format, result, withResult], source as string, url, options);
    return changed ? Buffer.concat([changed, Buffer.from("\n")]) : (bytes as Uint8Array);
  } catch (error) {
    if (error instanceof VetoError) return ndjson.encode(withError(error));
    throw error;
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
  const route = { path: /$/, format: responsesFormat, framing: sse };
  const body = { stream: true, background: true, previous_response_id: id };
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
