/** The paths from which an app fetches a model's answer apart from the request that asked for it. */

export type StoredKind = "response" | "batch" | "hosted";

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
  /v1\/conversations(?:\/conv_[\w-]+(?:\/restart)?)?/,
  // Gemini's batches and Interactions
  /v1beta\/(?:batches\/[\w-]+|interactions(?:\/[\w-]+)?)/,
].map(({ source }) => source);
const RESPONSE = String.raw`responses/resp_[\w=%-]+`;
const BATCH = String.raw`messages/batches/[\w-]+/results|files/file[-_][\w-]+/content`;
const STORED = new RegExp(`/(?:(${RESPONSE})|(${BATCH})|${HOSTED.join("|")})/?(?:[?#]|$)`);

/** It runs for every GET of the app, and loads no format. */
export function storedKindOf(method: string, url: string): StoredKind | undefined {
  const found = method === "GET" || method === "POST" ? STORED.exec(url) : null;
  if (!found) return undefined;
  if (!found[1] && !found[2]) return "hosted";
  return method === "POST" ? undefined : found[1] ? "response" : "batch";
}
