async function* toEvents(chunks: AsyncIterable<{ type?: string }>): AsyncGenerator<Uint8Array> {
  let named = false;
  for await (const chunk of chunks) {
    named = chunk.type !== undefined;
    yield Buffer.from(`${named ? `event: ${chunk.type}\n` : ""}data: ${JSON.stringify(chunk)}\n\n`);
  }
  // Only the APIs whose events have no names end with this.
  if (!named) yield Buffer.from("data: [DONE]\n\n");
}

/** The raw response with its body written anew from what the guards let through. */
export function rebuiltResponse(raw: Response, result: unknown, streamed: boolean): Response {
  const headers = new Headers(raw.headers);
  headers.delete("content-length");
  headers.delete("content-encoding");
  const body = streamed ? toEvents(result as AsyncIterable<object>) : JSON.stringify(result);
  return new Response(body, { status: raw.status, statusText: raw.statusText, headers });
}
