/** Which path is which API. The host never counts, since every API is also served by clouds, routers and local servers. */
import type { ModelRequest } from "../../core/pipeline/model.ts";
import { anthropicFormat } from "../anthropic/index.ts";
import { BEDROCK_ROUTES } from "../bedrock-converse/routes.ts";
import { COHERE_ROUTES } from "../cohere/routes.ts";
import type { Format } from "../format.ts";
import { inCamelCase } from "../gemini/camel-case.ts";
import { geminiFormat } from "../gemini/index.ts";
import { OLLAMA_ROUTES } from "../ollama/routes.ts";
import { chatFormat } from "../openai-chat/index.ts";
import { embeddingsFormat } from "../openai-embeddings/index.ts";
import { responsesFormat } from "../openai-responses/index.ts";
import { billedFormat } from "./billed.ts";
import { type Framing, sse } from "./framing.ts";

export type Json = Record<string, unknown>;

export interface Route {
  /** Matches the end of a POST's URL, without its query. It has no flags and no named groups. */
  readonly path: RegExp;
  /** For a path that other services use too: whether the request is this API's. */
  readonly accepts?: (body: Json, url: string) => boolean;
  /** Few other services use the path, so a body that only looks like JSON counts as this API's, and as unreadable. */
  readonly isDistinctive?: boolean;
  readonly format: Format<unknown, unknown, unknown>;
  readonly framing?: Framing;
  /** The body in the one spelling that the format reads, for an API that takes several. */
  readonly normalise?: (body: Json) => Json;
  /** The model, for a request whose body names none. */
  readonly modelIn?: (url: string) => ModelRequest["model"];
  /** The body may be a multipart form, of which only `model` is read. */
  readonly takesForms?: boolean;
  /** Its responses can hold tool calls that no format reads, so `block` mode refuses a request that offers tools. */
  readonly hidesCalls?: boolean;
  /** The body of an error, where the API's clients cannot read the usual one. */
  readonly errorBody?: (message: string, status: number) => object;
}

const deploymentIn = (url: string): string | undefined => /\/deployments\/([^/]+)\//.exec(url)?.[1];
const namesModel = (body: Json, url: string): boolean => typeof (body.model ?? deploymentIn(url)) === "string";
const isMessages = (body: Json): boolean =>
  Array.isArray(body.messages) && typeof (body.model ?? body.anthropic_version) === "string";
const has = (body: Json, ...fields: string[]): boolean => fields.some((field) => body[field] != null);

const openai = { framing: sse, modelIn: deploymentIn };
const generation = billedFormat("generate_content");

/** The first entry that matches a path, and accepts the body, counts. */
const ROUTES: readonly Route[] = [
  ...BEDROCK_ROUTES,
  ...COHERE_ROUTES,
  ...OLLAMA_ROUTES,
  {
    ...openai,
    path: /\/(?:chat|agents)\/completions/,
    // Servers written in Go take a field in any letter case.
    accepts: (body) => Object.keys(body).some((field) => /^(?:messages|model|tools)$/i.test(field)),
    isDistinctive: true,
    format: chatFormat,
  },
  {
    ...openai,
    path: /\/responses/,
    accepts: (body, url) =>
      (namesModel(body, url) && has(body, "input", "previous_response_id", "conversation", "instructions")) ||
      (url.endsWith("/v1/responses") && has(body, "input", "prompt")),
    format: responsesFormat,
  },
  { path: /\/messages/, accepts: isMessages, format: anthropicFormat, framing: sse },
  {
    path: /:(?:streamR|r)awPredict/,
    accepts: (body) => isMessages(body) && has(body, "anthropic_version"),
    format: anthropicFormat,
    framing: sse,
    modelIn: (url) => /\/models\/([^/:]+):/.exec(url)?.[1],
  },
  // Vertex AI serves Mistral's models so.
  { ...openai, path: /:(?:streamR|r)awPredict/, accepts: isMessages, format: chatFormat },
  { path: /:(?:streamG|g)enerateContent/, format: geminiFormat, framing: sse, normalise: inCamelCase },
  { ...openai, path: /\/embeddings/, accepts: namesModel, format: embeddingsFormat },
  { path: /:(?:embedContent|batchEmbedContents)/, format: billedFormat("embeddings") },
  {
    ...openai,
    path: /\/completions|\/v1\/complete/,
    accepts: (body, url) => namesModel(body, url) && has(body, "prompt"),
    format: billedFormat("text_completion"),
  },
  {
    ...openai,
    path: /\/(?:images\/(?:generations|edits|variations)|audio\/(?:speech|transcriptions|translations)|responses\/compact|v1\/(?:videos|ocr))/,
    accepts: namesModel,
    takesForms: true,
    format: generation,
  },
  { path: /\/(?:v1beta|publishers\/google)\/models\/[^/:]+:predict(?:LongRunning)?/, format: generation },
  {
    ...openai,
    path: /\/v1\w*\/(?:interactions|conversations)/,
    accepts: (body, url) => namesModel(body, url) && has(body, "input", "inputs"),
    format: generation,
    hidesCalls: true,
  },
  // Vercel's AI Gateway, which takes the AI SDK's own shapes.
  { path: /\/ai\/language-model/, accepts: (body) => Array.isArray(body.prompt), format: generation, hidesCalls: true },
];

const ending = (source: string): RegExp => new RegExp(`(?:${source})/?$`);
const ENDINGS = ROUTES.map(({ path }) => ending(path.source));
const ANY_ROUTE = ending(ROUTES.map(({ path }) => path.source).join("|"));
const NO_ROUTES: readonly Route[] = [];
/** An app asks the same model again and again. */
let latest = { path: "", routes: NO_ROUTES };

export function withoutQuery(url: string): string {
  const end = url.search(/[?#]/);
  return end < 0 ? url : url.slice(0, end);
}

/** The routes that a request may be for, by its URL or path alone. It is quick to answer with none. */
export function routesFor(method: string, url: string): readonly Route[] {
  if (method !== "POST") return NO_ROUTES;
  const path = withoutQuery(url);
  if (path === latest.path) return latest.routes;
  if (!ANY_ROUTE.test(path)) return NO_ROUTES;
  latest = { path, routes: ROUTES.filter((_, index) => ENDINGS[index]?.test(path)) };
  return latest.routes;
}

/** Whether a POST is a form with files for another service, such as a mail to `/messages`. It need not be held back. */
export function isOtherUpload(url: string, contentType: unknown): boolean {
  if (!/^multipart\//i.test(String(contentType))) return false;
  return routesFor("POST", url).every((route) => route.accepts && !route.takesForms && !route.isDistinctive);
}

const MODEL_SOCKET =
  /\/(?:v1|openai)\/(?:responses(?:\?|$)|realtime\?(?:.*&)?(?:model|deployment|intent|call_id)=)|BidiGenerateContent/;

/** Whether a WebSocket to this URL or path talks to a model. */
export function isModelSocket(url: string): boolean {
  return MODEL_SOCKET.test(url);
}
