/** The model is the global `fetch`, so that no socket's cost hides Belay's. Load it first, so that Belay hooks it. */
import { withThread } from "../../test/support/anthropic-wire.js";
import { frame, replyTo } from "../../test/support/wire.js";

const USAGE = { input: 100, output: 20 };
const { fetch } = globalThis;

export const script = { turns: [], charsSent: 0, threads: new Map(), adapter: undefined };

globalThis.fetch = async (url, options) => {
  if (!String(url).startsWith(process.env.ANTHROPIC_BASE_URL)) return fetch(url, options);
  const [body, turn] = [withThread(JSON.parse(options.body), script.threads), script.turns.shift()];
  script.charsSent += options.body.length;
  const spelt = { id: turn.id, usage: USAGE, ...(script.adapter.spell?.(turn, body) ?? turn) };
  const { json, events } = replyTo(spelt, body, String(url), script.threads);
  if (json) return Response.json(json);
  return new Response(events.map(frame).join(""), { headers: { "content-type": "text/event-stream" } });
};
