import { expect, test } from "vitest";
import { useCollector } from "../collector/support.ts";
import { expectReadable, readBatches, TURNS } from "./mimori.ts";

test.for(TURNS)("what MIMORI's client sent of %s reads as one conversation", async ([framework]) => {
  const collector = await useCollector();
  for (const batch of readBatches(framework))
    expect((await collector.post("/api/ingest/event", batch)).status).toBe(202);
  await expectReadable(collector, framework);
});

test("it reads the same when each event comes alone", async () => {
  const collector = await useCollector();
  for (const batch of readBatches("langgraph")) {
    for (const event of batch.events) await collector.post("/api/ingest/event", { ...batch, events: [event] });
  }
  await expectReadable(collector, "langgraph");
});
