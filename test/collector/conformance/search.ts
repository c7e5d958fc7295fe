import { expect } from "vitest";
import { chatSpan, messages, span, spanId, toolSpan, traceId } from "../support.ts";
import { allPages } from "./support.ts";

const PADDING = " Lorem ipsum dolor sit amet.".repeat(70);
const TYPED = [
  ["I won’t say “never”", [`WON'T say "never"`, "won’t "]],
  ["Grüße aus MÜNCHEN, Привет", ["grüsse aus münchen", "ПРИВЕТ"]],
  ["first line\r\n  second line", ["line second", "first line\nsecond"]],
  ["a **bold** claim—and _more_", ["a bold claim - and more", "**bold** claim"]],
  ["100% of C:\\new_files", ["100% of c:\\new_f"]],
  ["Herr Müller im Café", ["muller im cafe"]],
  ['She wrote "yes"\nand left', [String.raw`wrote \"yes\"\n and`, String.raw`"content": "She wrote \"yes\"\nand`]],
];

export function searchCases(test) {
  const finder = (get) => async (q) => {
    const traces = await allPages(get, `/api/traces?${new URLSearchParams({ q })}`, "traces");
    return traces.map(({ trace_id, hit }) => [trace_id, hit]).sort();
  };

  test("finds text as people type it, in short spans and in shared messages", async ({ open }) => {
    const { send, get } = await open();
    const said = (trace, text) => chatSpan({ trace, attributes: { "gen_ai.input.messages": messages("user", text) } });
    await send(TYPED.flatMap(([text], n) => [said(n + 1, text), said(n + 101, text + PADDING)]));
    for (const [n, [, queries]] of TYPED.entries()) {
      const expected = [n + 1, n + 101].map((trace) => [traceId(trace), spanId(1)]);
      for (const q of queries) expect(await finder(get)(q), q).toEqual(expected);
    }
    for (const q of ["100_ of", "say%never", "**"]) expect(await finder(get)(q), q).toEqual([]);
  });

  test("searches content, errors and ids but no field names, and names the earliest span that has it", async ({
    open,
  }) => {
    const { send, get } = await open();
    const result = { status: "shipped", note: `by barge${PADDING}`, nested: JSON.stringify({ account: 1234567 }) };
    const history = JSON.stringify([{ role: "tool", parts: [{ type: "tool_call_response", response: result }] }]);
    const events = [{ name: "exception", attributes: { "exception.message": "socket hang up" } }];
    await send([
      chatSpan({ id: 1, at: 30, attributes: { "gen_ai.input.messages": history } }),
      toolSpan("track", { id: 2, at: 20, result }),
      { ...span({ id: 0xabcdef12, at: 10, events }), status: { code: 2, message: "Gateway Timeout" } },
      chatSpan({ trace: 2, id: 7, attributes: { "gen_ai.input.messages": history } }),
    ]);
    const found = finder(get);
    for (const q of [
      "by barge",
      "SHIPPED",
      "1234567",
      '"status": "shipped",',
      '"shipped", "note": "by barge Lorem ipsum',
    ]) {
      expect(await found(q), q).toEqual([
        [traceId(1), spanId(2)],
        [traceId(2), spanId(7)],
      ]);
    }
    for (const q of ["hang up", "gateway timeout", `${spanId(0xabcdef12).toUpperCase()} `]) {
      expect(await found(q), q).toEqual([[traceId(1), spanId(0xabcdef12)]]);
    }
    expect((await found(` ${traceId(2).toUpperCase()}\n`)).map(([id]) => id)).toEqual([traceId(2)]);
    for (const q of ["status", "account", "gen_ai", "parts", "tool_call_response", "startMs"])
      expect(await found(q), q).toEqual([]);
  });
}
