/** The model is the global `fetch`, so that no socket's cost hides a tracer's. */
let replies = [];

export function willAnswer(...bodies) {
  replies = bodies;
}

globalThis.fetch = async () => {
  const body = replies.shift();
  const type = body.startsWith("data:") ? "text/event-stream" : "application/json";
  return new Response(body, { headers: { "content-type": type } });
};

const usage = { prompt_tokens: 100, completion_tokens: 20, total_tokens: 120 };
const head = (number) => ({ id: `chatcmpl-${number}`, created: 1, model: "gpt-4o-mini-2024-07-18" });

function completion(number, message, finish_reason) {
  const choices = [{ index: 0, message: { role: "assistant", ...message }, finish_reason }];
  return JSON.stringify({ ...head(number), object: "chat.completion", choices, usage });
}

export function textReply(number, content) {
  return completion(number, { content }, "stop");
}

export function toolReply(number, name, args) {
  const call = { id: `call_${number}`, type: "function", function: { name, arguments: JSON.stringify(args) } };
  return completion(`${number}-call`, { content: null, tool_calls: [call] }, "tool_calls");
}

export function streamReply(number, pieces) {
  const event = (choices, more) =>
    `data: ${JSON.stringify({ ...head(number), object: "chat.completion.chunk", choices, ...more })}\n\n`;
  const deltas = pieces.map((content, place) =>
    event([{ index: 0, delta: place ? { content } : { role: "assistant", content } }]),
  );
  return [
    ...deltas,
    event([{ index: 0, delta: {}, finish_reason: "stop" }]),
    event([], { usage }),
    "data: [DONE]\n\n",
  ].join("");
}
