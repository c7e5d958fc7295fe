import { join } from "node:path";
import { expect, test } from "vitest";
import { useCollector } from "../collector/support.ts";
import { expectReadable, TURNS, writeBatches } from "../python/mimori.ts";
import { serve } from "../support/http.ts";
import { ROOT } from "../support/install-apps.ts";
import { startModel } from "../support/model.ts";
import { runPython } from "../support/python.ts";

test.for(TURNS)("MIMORI's own client traces %s", async ([framework, turns]) => {
  const [model, collector] = await Promise.all([startModel(turns), useCollector()]);
  // The client sends a batch again if the answer is slow.
  const bodies = new Set();
  const recorder = await serve(async ({ url }, body, response) => {
    bodies.add(String(body));
    const answer = await collector.post(url, body);
    response.writeHead(answer.status).end(await answer.text());
  });
  const script = join(ROOT, "test", "python", "mimori_agents.py");
  const run = await runPython("mimori", ["python", script, framework, recorder], { env: model.env });
  expect(run, run.stderr.slice(-3000)).toMatchObject({ code: 0, outside: [] });
  expect(model.requests).toHaveLength(turns.length);
  await expectReadable(collector, framework);
  writeBatches(framework, [...bodies]);
});
