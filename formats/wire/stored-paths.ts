/** The paths from which an app fetches a model's answer apart from the request that asked for it. */

export type StoredKind = "response" | "batch" | "hosted";

const ASSISTANT_RUN = String.raw`threads/(?:thread_\w+/)?runs(?:/run_\w+(?:/submit_tool_outputs|/steps)?)?`;
const AGENT_SESSION = String.raw`v1/agents/sessions(?:/[\w/-]+)?|v1/sessions(?:/sesn_[\w/]+|(?=\?beta=true))`;
const RESPONSE = String.raw`responses/resp_[\w=%-]+`;
const BATCH = String.raw`messages/batches/[\w-]+/results|files/file[-_][\w-]+/content`;
const STORED = new RegExp(`/(?:(${RESPONSE})|(${BATCH})|${ASSISTANT_RUN}|${AGENT_SESSION})/?(?:[?#]|$)`);

/** It runs for every GET of the app, and loads no format. */
export function storedKindOf(method: string, url: string): StoredKind | undefined {
  const found = method === "GET" || method === "POST" ? STORED.exec(url) : null;
  if (!found) return undefined;
  if (!found[1] && !found[2]) return "hosted";
  return method === "POST" ? undefined : found[1] ? "response" : "batch";
}
