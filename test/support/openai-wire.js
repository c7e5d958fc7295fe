/** A scripted turn in each of OpenAI's wire formats: `{ json }` for a plain reply, `{ events }` for a stream. */
export const pieces = (text) => text?.match(/.{1,6}/gs) ?? [];

export function chatReply(turn, body) {
  const { input, output, cached } = turn.usage;
  const usage = { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
  usage.prompt_tokens_details = { cached_tokens: cached ?? 0 };
  const calls = turn.calls?.map(({ id, name, args }) => ({
    id,
    type: "function",
    function: { name, arguments: JSON.stringify(args) },
  }));
  const field = body.functions ? "function_call" : "tool_calls";
  const spell = (list) => ({ [field]: body.functions ? list?.[0].function : list });
  const finish_reason = calls ? field : "stop";
  const head = { id: turn.id, created: 1, model: body.model };
  const indices = [...Array(body.n ?? 1).keys()];
  if (!body.stream) {
    const message = { role: "assistant", content: turn.text ?? null, ...spell(calls) };
    const choices = indices.map((index) => ({ index, message, finish_reason }));
    return { json: { ...head, object: "chat.completion", choices, usage } };
  }
  const chunk = (choices, more) => ({ ...head, object: "chat.completion.chunk", choices, ...more });
  const deltas = [
    { role: "assistant" },
    ...(turn.pieces ?? pieces(turn.text)).map((content) => ({ content })),
    ...(calls ?? []).flatMap((call, index) => [
      spell([{ index, ...call, function: { name: call.function.name, arguments: "" } }]),
      ...pieces(call.function.arguments).map((text) => spell([{ index, function: { arguments: text } }])),
    ]),
  ];
  const events = [
    ...deltas.flatMap((delta) => indices.map((index) => chunk([{ index, delta, finish_reason: null }]))),
    ...indices.map((index) => chunk([{ index, delta: {}, finish_reason }])),
    ...(body.stream_options?.include_usage || turn.usageUnasked ? [chunk([], { usage })] : []),
  ];
  return { events: [...events, "[DONE]"] };
}

function itemEvents(item, output_index, turn) {
  const at = { item_id: item.id, output_index };
  const done = { type: "response.output_item.done", output_index, item };
  if (item.type === "function_call") {
    return [
      { type: "response.output_item.added", output_index, item: { ...item, arguments: "", status: "in_progress" } },
      ...pieces(item.arguments).map((delta) => ({ type: "response.function_call_arguments.delta", ...at, delta })),
      { type: "response.function_call_arguments.done", ...at, arguments: item.arguments },
      done,
    ];
  }
  if (item.type !== "message") return [{ type: "response.output_item.added", output_index, item }, done];
  const [part] = item.content;
  const inPart = { ...at, content_index: 0 };
  return [
    { type: "response.output_item.added", output_index, item: { ...item, content: [], status: "in_progress" } },
    { type: "response.content_part.added", ...inPart, part: { ...part, text: "" } },
    ...(turn.pieces ?? pieces(part.text)).map((delta) => ({ type: "response.output_text.delta", ...inPart, delta })),
    { type: "response.output_text.done", ...inPart, text: part.text },
    { type: "response.content_part.done", ...inPart, part },
    done,
  ];
}

export function responsesReply(turn, body) {
  const status = "completed";
  const content = [{ type: "output_text", text: turn.text, annotations: [] }];
  const output = [
    ...(turn.reasoning
      ? [{ type: "reasoning", id: `rs_${turn.id}`, summary: [], encrypted_content: turn.reasoning }]
      : []),
    ...(turn.text ? [{ type: "message", id: `msg_${turn.id}`, role: "assistant", status, content }] : []),
    ...(turn.items ?? []),
    ...(turn.calls ?? []).map(({ id, name, args }) => ({
      type: "function_call",
      id: `fc_${id}`,
      call_id: id,
      name,
      arguments: JSON.stringify(args),
      status,
    })),
  ];
  const usage = {
    input_tokens: turn.usage.input,
    output_tokens: turn.usage.output,
    total_tokens: turn.usage.input + turn.usage.output,
    input_tokens_details: { cached_tokens: turn.usage.cached ?? 0 },
    output_tokens_details: { reasoning_tokens: 0 },
  };
  const response = { id: turn.id, object: "response", created_at: 1, model: body.model, status, output, usage };
  if (!body.stream) return { json: response };
  const events = [
    { type: "response.created", response: { ...response, status: "in_progress", output: [], usage: null } },
    ...output.flatMap((item, index) => itemEvents(item, index, turn)),
    { type: "response.completed", response },
  ];
  return { events: events.map((event, sequence_number) => ({ ...event, sequence_number })) };
}

export function embeddingsReply(turn, body) {
  const vector = new Float32Array([0.5, 0.25, 1]);
  const embedding = body.encoding_format === "base64" ? Buffer.from(vector.buffer).toString("base64") : [...vector];
  const data = [body.input].flat().map((_, index) => ({ object: "embedding", index, embedding }));
  const usage = { prompt_tokens: turn.usage.input, total_tokens: turn.usage.input };
  return { json: { object: "list", model: body.model, data, usage } };
}
