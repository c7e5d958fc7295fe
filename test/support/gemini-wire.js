/** A scripted turn in Gemini's wire format: `{ json }` for a plain reply, `{ events }` for a stream. */
export function geminiReply(turn, _body, path) {
  const { input, output, cached, thoughts } = turn.usage;
  const usageMetadata = {
    promptTokenCount: input,
    candidatesTokenCount: output,
    cachedContentTokenCount: cached,
    thoughtsTokenCount: thoughts,
    totalTokenCount: input + output + (thoughts ?? 0),
  };
  // Only the first call of a turn is signed.
  const calls = (turn.calls ?? []).map((functionCall, index) => ({
    functionCall,
    thoughtSignature: index === 0 ? "c2lnbmVk" : undefined,
  }));
  const reply = (parts, last) => ({
    responseId: turn.id,
    modelVersion: path.match(/models\/([^:]+)/)[1],
    candidates: [{ index: 0, content: { role: "model", parts }, finishReason: last ? "STOP" : undefined }],
    usageMetadata: last ? usageMetadata : { promptTokenCount: input },
  });
  if (!path.includes("streamGenerateContent")) {
    return { json: reply([...(turn.text ? [{ text: turn.text }] : []), ...calls], true) };
  }
  const texts = (turn.pieces ?? turn.text?.match(/.{1,6}/gs) ?? []).map((text) => [{ text }]);
  const chunks = calls.length > 0 ? [...texts, calls] : texts;
  return { events: chunks.map((parts, index) => reply(parts, index === chunks.length - 1)) };
}

export function geminiEmbeddingsReply(_turn, body) {
  return { json: { embeddings: body.requests.map(() => ({ values: [0.5, 0.25, 1] })) } };
}
