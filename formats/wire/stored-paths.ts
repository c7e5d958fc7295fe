/** The paths from which an app fetches a model's answer apart from the request that asked for it. */

export type StoredKind = "response" | "batch" | "hosted";

/** OpenAI has this path too, and so have many chat services. */
export const MISTRAL_CONVERSATION = /v1\/conversations(?:\/conv_[\w-]+(?:\/restart)?)?/;

/** Bedrock's inline agents. Only the type of the response tells one from an app's own route. */
export const INLINE_AGENT = /agents\/(?<=(?:^|\/\/[^/]+)\/agents\/)[\w.:%-]+/;

/** Runs that the provider keeps going, and other answers whose calls no format reads. */
const HOSTED = [
  // OpenAI's Assistants and Agents
  /threads\/(?:thread_\w+\/)?runs(?:\/run_\w+(?:\/submit_tool_outputs|\/steps)?)?/,
  /v1\/agents\/sessions(?:\/[\w/-]+)?/,
  // Anthropic's Managed Agents
  /v1\/sessions(?:\/sesn_[\w/]+|(?=\?beta=true))/,
  // Bedrock's Agents
  /agentAliases\/\w+\/sessions\/[^/]+\/text/,
  // Mistral's Conversations
  MISTRAL_CONVERSATION,
  // Gemini's batches and Interactions
  /v1beta\/(?:batches\/[\w-]+|interactions(?:\/[\w-]+)?)/,
].map(({ source }) => source);
const RESPONSE = String.raw`responses/resp_[\w=%-]+(/cancel)?|chat/completions/chatcmpl-[\w-]+`;
const BATCH = String.raw`messages/batches/[\w-]+/results|(?:files/file[-_][\w-]+|v1/files/[\da-f-]{36})/content|v1\w*/files/[\w-]+:download`;
const STORED = new RegExp(`/(?:(${RESPONSE})|(${BATCH})|(${INLINE_AGENT.source})|${HOSTED.join("|")})/?(?:[?#]|$)`);

/** It runs for every GET of the app, and loads no format. */
export function storedKindOf(method: string, url: string): StoredKind | undefined {
  const found = method === "GET" || method === "POST" ? STORED.exec(url) : null;
  if (!found) return undefined;
  const [, response, cancels, batch, inline] = found;
  if (inline && method === "GET") return undefined;
  if (!response && !batch) return "hosted";
  // A response that is cancelled comes back with all that it has so far.
  if (method !== (cancels ? "POST" : "GET")) return undefined;
  return response ? "response" : "batch";
}
