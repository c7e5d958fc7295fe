/** Judges an answer that the provider has kept: a retrieved or background response, a batch's results, a hosted run. */
import { createHash } from "node:crypto";
import { VetoError } from "../../core/errors.ts";
import { handedOverIn } from "../../core/pipeline/handed-over.ts";
import type { Ruling } from "../../core/pipeline/loop-format.ts";
import { UNIQUE_ID_LENGTH } from "../../core/pipeline/loop-history.ts";
import { ModelOperation, type ModelResponse, type ResponseChanges } from "../../core/pipeline/model.ts";
import { currentIdentity, type Runtime } from "../../core/runtime.ts";
import { perRuntime } from "../../core/runtime-state.ts";
import { anthropicFormat } from "../anthropic/index.ts";
import { converseEvents } from "../bedrock-converse/event-stream.ts";
import type { Format } from "../format.ts";
import { chatFormat } from "../openai-chat/index.ts";
import { responsesFormat } from "../openai-responses/index.ts";
import { decompress, decompressor, encodingOf, isObject, parseJson, piecesOf, readBody, textOf } from "./body.ts";
import { type ExchangeOptions, exchangeRecognised } from "./exchange.ts";
import { type Frame, type Framing, ndjson, sse } from "./framing.ts";
import { type Send, type WireRequest, type WireResponse, withBody, withoutHeaders } from "./message.ts";
import { errorBody, refusal, refuseUnjudged } from "./refusal.ts";
import { decodedText } from "./response.ts";
import { rewrittenJson } from "./rewritten-json.ts";
import { type Json, withoutQuery } from "./routes.ts";
import type { StoredKind } from "./stored-paths.ts";

const MAX_REMEMBERED = 5000;
const OWN_TOOL =
  /"type":\s*"(?:function(?:[._]call(?:\.delta)?)?|custom|agent\.custom_tool_use)"|"(?:functionCall|invocationInputs)":/;
const BATCH_LINE = /^\s*\{[\s\S]*"custom_id"/;

type AnyFormat = Format<unknown, unknown, unknown>;

interface Judged {
  readonly operation: ModelOperation;
  readonly changes: ResponseChanges;
}

/** An app may poll, or fetch an answer again. Its calls count once. */
const judgedIn = perRuntime(() => new Map<string, Promise<Judged>>());

/** The rulings on an answer whose calls were judged as it first arrived. */
function earlierRulings(runtime: Runtime, { id = "", messages }: ModelResponse): readonly Ruling[] | undefined {
  const handedOver = handedOverIn(runtime);
  const calls = messages.flatMap(({ parts }) => parts.filter((part) => part.type === "tool_call"));
  const known = calls.map(({ id: key = "" }) =>
    key.length < UNIQUE_ID_LENGTH ? undefined : handedOver.withKey(key)?.[0],
  );
  const turn = handedOver.refusedTurns.get(id) ?? known.find((each) => each?.turn)?.turn?.rulings;
  if (turn || calls.length === 0 || known.includes(undefined)) return turn;
  return calls.map((call, at) => ({ call, arguments: known[at]?.arguments }));
}

async function judge(format: AnyFormat, result: Json, url: string, options: ExchangeOptions): Promise<Judged> {
  const { runtime, operation: given } = options;
  const response = format.response(result);
  const earlier = earlierRulings(runtime, response);
  // A response of OpenAI's repeats its request's settings, and its id leads to the conversation.
  const asked = format === responsesFormat ? { ...result, instructions: null } : { model: result.model };
  const call = { ...format.request(asked, url), previousId: response.id, continues: true };
  const gatesTool = earlier && ((): boolean => true);
  const operation = new ModelOperation({
    ...call,
    ...given,
    sessionId: given?.sessionId ?? call.sessionId,
    gatesTool,
    runtime,
  });
  if (result.background) await operation.admit();
  // Only a background response has yet to be charged at its model's price.
  const changes = await operation.complete(() =>
    result.background && !earlier ? response : { ...response, usage: undefined },
  );
  return { operation, changes: earlier ? { ...changes, rulings: [earlier] } : changes };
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

async function passRetrieved(response: WireResponse, url: string, options: ExchangeOptions): Promise<WireResponse> {
  const whole = { ...response, body: await readBody(response.body) };
  const text = decodedText(whole, whole.body);
  const result = parseJson(text);
  if (!isObject(result) || !Array.isArray(result.output)) return whole;
  if (result.status === "queued" || result.status === "in_progress") {
    const isEarly = result.output.length > 0 && options.runtime.enforcement.mode === "block";
    return isEarly ? withBody(whole, Buffer.from(JSON.stringify({ ...result, output: [] }))) : whole;
  }
  const changed = await ruled([responsesFormat, result, (same) => same], text, url, options);
  return changed ? withBody(whole, changed) : whole;
}

async function passBatchLine({ bytes, chunk, source }: Frame, url: string, options: ExchangeOptions) {
  const line = (chunk ?? {}) as { response?: { body?: Json }; result?: { message?: Json } };
  const result = line.response?.body ?? line.result?.message;
  const format = result?.choices ? chatFormat : result?.output ? responsesFormat : result?.content && anthropicFormat;
  if (!result || !format) return bytes as Uint8Array;
  const place = (changed: unknown): object =>
    line.response
      ? { ...line, response: { ...line.response, body: changed } }
      : { ...line, result: { ...line.result, message: changed } };
  try {
    const changed = await ruled([format as AnyFormat, result, place], source as string, url, options);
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

/** The provider waits for a result to every call, so none can be withheld. A run that has tools of the app's is refused. */
async function passHosted(response: WireResponse, url: string, { runtime }: ExchangeOptions): Promise<WireResponse> {
  const errorIn = (text: string): Error | undefined =>
    OWN_TOOL.test(text)
      ? refuseUnjudged(runtime, "hosted", url, "the tool calls of a hosted agent cannot be judged")
      : undefined;
  const framing = [sse, converseEvents].find(({ contentType }) =>
    contentType.test(String(response.headers["content-type"])),
  );
  if (framing) {
    return mapFrames(response, framing, ({ bytes }) => {
      const error = errorIn(textOf(bytes as Uint8Array));
      if (error) throw error;
      return bytes as Uint8Array;
    });
  }
  const body = await readBody(response.body, Infinity);
  const error = errorIn(decodedText(response, body));
  return error ? refusal(error, 400) : { ...response, body };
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
  if (kind === "batch") return mapFrames(response, ndjson, (line) => passBatchLine(line, url, options), BATCH_LINE);
  if (sse.contentType.test(String(response.headers["content-type"]))) {
    const body = { stream: true, previous_response_id: url.slice(url.lastIndexOf("/") + 1) };
    const route = { path: /$/, format: responsesFormat, framing: sse };
    return exchangeRecognised(
      { route, body, call: responsesFormat.request(body, url) },
      request,
      async () => response,
      options,
    );
  }
  return passRetrieved(response, url, options).catch((error) => {
    if (error instanceof VetoError) return refusal(error, 400);
    throw error;
  });
}
