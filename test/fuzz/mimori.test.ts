import fc from "fast-check";
import { expect, test } from "vitest";
import { EVENT_TYPES } from "../../exporter/mimori/events.ts";
import { useCollector } from "../collector/support.ts";
import { SEARCH, trickyJson } from "./support.ts";

const FIELDS =
  "name tool model input output prompts messages response error usage token_usage run_id parent_run_id serialized trace_id span_id _mimori_security".split(
    " ",
  );
const fieldsOf = (value) => fc.dictionary(fc.constantFrom(...FIELDS), value, { maxKeys: 5 });
const odd = fc.oneof(trickyJson, fc.constantFrom({ toString: 1 }, "\0", "\ud800", 1e308, -1));
const event = fc.record(
  {
    event_type: fc.constantFrom(...EVENT_TYPES, "unknown"),
    sequence_number: fc.oneof(fc.nat(20), fc.maxSafeNat()),
    payload: fieldsOf(fc.oneof(odd, fieldsOf(odd))),
    timestamp: fc.date({ min: new Date("0001-01-01"), max: new Date("9999-01-01"), noInvalidDate: true }),
  },
  { requiredKeys: ["event_type", "sequence_number", "payload"] },
);

test("MIMORI ingest stores or skips each event, whatever it holds, and serves it again", async () => {
  const { post, get } = await useCollector();
  let sessions = 0;
  const property = fc.asyncProperty(
    fc.uniqueArray(event, { selector: (each) => each.sequence_number }),
    async (events) => {
      const envelope = { agent_name: "agent", session_id: `s${sessions++}`, events };
      const response = await post("/api/ingest/event", envelope, { authorization: "bearer mmr_dev_0" });
      expect(response.status).toBe(202);
      const { accepted, skipped = [], session_record_id: id } = await response.json();
      expect(accepted + skipped.length).toBe(events.length);
      expect((await get(`/api/sessions/${id}/events`)).events).toHaveLength(accepted);
    },
  );
  await fc.assert(property, { ...SEARCH, numRuns: Math.ceil(SEARCH.numRuns / 3), endOnFailure: true });
});
