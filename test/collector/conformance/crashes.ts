import { expect } from "vitest";
import { startServe } from "../../support/process.ts";
import { tempFolder } from "../../support/temp.ts";
import { chatSpan, clientOf, toolSpan, traceId } from "../support.ts";
import { ATTACK } from "./support.ts";

const SPANS = 50;

const spansOf = (trace) => [
  toolSpan("read", { trace, result: `${ATTACK} ${`Page ${trace}. `.repeat(300)}` }),
  ...Array.from({ length: SPANS - 1 }, (_, n) => chatSpan({ trace, id: n + 2 })),
];

/** Sends from several senders until they are refused, and calls `crash` in the middle. */
export async function sendUntilCrash(client, crash) {
  const load = { sent: 0, acknowledged: [] };
  const sendUntilRefused = async () => {
    for (;;) {
      const trace = ++load.sent;
      await client.send(spansOf(trace));
      if (load.acknowledged.push(traceId(trace)) === 15) await crash();
    }
  };
  await Promise.allSettled(Array.from({ length: 6 }, sendUntilRefused));
  expect(load.acknowledged.length).toBeGreaterThanOrEqual(15);
  return load;
}

/** What was acknowledged is whole, and what was not counts once when it is sent again. */
export async function expectRecovered({ get, operate, send }, { sent, acknowledged }) {
  const { traces } = await (await operate("POST", "/api/trace-details", { ids: acknowledged })).json();
  const kept = traces.map(({ spans, findings }) => [
    spans.length,
    findings.length,
    JSON.stringify(spans).includes("Page"),
  ]);
  expect(kept).toEqual(acknowledged.map(() => [SPANS, 1, true]));
  const stats = await get("/api/stats");
  expect(stats.traces).toBeGreaterThanOrEqual(acknowledged.length);
  expect(stats.spans).toBe(stats.traces * SPANS);

  await send(Array.from({ length: sent }, (_, n) => spansOf(n + 1)).flat());
  const totals = { traces: sent, spans: sent * SPANS, input_tokens: sent * (SPANS - 1) * 100, findings: sent };
  expect(await get("/api/stats")).toMatchObject(totals);
  expect((await get("/api/findings?limit=1000")).findings).toHaveLength(sent);
}

export function crashesCases(test) {
  test("loses no acknowledged span when the collector is killed under load", async ({ open, options }) => {
    const args = Object.entries(options).flatMap(([name, value]) => [`--${name}`, value]);
    const { url, child, done } = await startServe(tempFolder(), { args });
    const load = await sendUntilCrash(clientOf(url), () => child.kill("SIGKILL"));
    expect((await done).signal).toBe("SIGKILL");
    await expectRecovered(await open(), load);
  });
}
