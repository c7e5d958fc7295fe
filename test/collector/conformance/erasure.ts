import { expect, vi } from "vitest";
import { serve } from "../../support/http.ts";
import { anyValue, messages, spanId, toolSpan, traceId } from "../support.ts";
import { ATTACK, PERIOD } from "./support.ts";

const SHARED = "The terms that every customer has read. ".repeat(50);

function runOf(trace, user, { tenant = "acme", session = `chat-${trace}`, id = 1 } = {}) {
  const attributes = {
    "user.id": user,
    "belay.tenant.id": tenant,
    "gen_ai.conversation.id": session,
    "gen_ai.input.messages": messages("user", SHARED),
  };
  return toolSpan("read", { trace, id, attributes, result: `${`Private to ${user}. `.repeat(100)}${ATTACK}` });
}

export function erasureCases(test) {
  test("erases a user from every list and figure, and leaves the text that another user has too", async ({
    open,
    rowsIn,
  }) => {
    const { send, get, operate, services } = await open();
    await send([runOf(1, "ann"), runOf(2, "ann"), runOf(3, "bob")]);
    const before = await get(`/api/traces/${traceId(3)}`);
    const refsOf = async (trace) => (await services.traces.getSpans([traceId(trace)])).spans[0].refs;
    const [anns, bobs] = [await refsOf(1), await refsOf(3)];

    expect((await services.traces.erase({ user: "ann" })).traces.sort()).toEqual([traceId(1), traceId(2)]);
    expect((await operate("GET", `/api/traces/${traceId(1)}`)).status).toBe(404);
    expect(await get(`/api/traces/${traceId(3)}`)).toEqual(before);
    expect(Object.keys((await services.traces.getTexts(anns)).texts)).toEqual(anns.filter((id) => bobs.includes(id)));
    expect((await get("/api/traces?q=private to ann")).traces).toEqual([]);
    expect((await get("/api/traces?q=every customer")).traces).toHaveLength(1);
    expect(await get("/api/stats")).toMatchObject({ traces: 1, spans: 1, findings: 1 });
    expect(JSON.stringify(await get(`/api/totals?by=user&${PERIOD}`))).not.toContain("ann");
    expect((await get("/api/sessions")).sessions).toMatchObject([{ external_session_id: "chat-3" }]);
    expect(await rowsIn("findings")).toBe(1);

    await send([runOf(1, "ann")]);
    expect(JSON.stringify(await get(`/api/traces/${traceId(1)}`))).toContain("Private to ann");
  });

  test("erases by tenant, session or trace, and by a user that only an inner span names", async ({ open }) => {
    const { send, get, services } = await open();
    await send([
      ...[1, 2, 3, 4, 5].map((trace) => runOf(trace, "ann")),
      runOf(4, "carol", { id: 2 }),
      runOf(6, "ann", { tenant: "globex" }),
      runOf(7, "bob", { tenant: "globex" }),
      toolSpan("read", { trace: 8, attributes: { "langfuse.user.id": "dave" } }),
      toolSpan("read", { trace: 9, attributes: { "enduser.id": "erin" } }),
      toolSpan("read", { trace: 10, attributes: { "langfuse.session.id": "thread" } }),
    ]);
    await send([toolSpan("read", { trace: 11 })], { "user.id": "fay" });
    await send([toolSpan("read", { trace: 12 })], { "belay.tenant.id": "initech" });
    const session = (await get(`/api/traces/${traceId(3)}`)).trace.session_id;
    for (const [subject, erased] of [
      [{ user: "an" }, []],
      [{ user: "" }, []],
      [{ trace: traceId(1) }, [1]],
      [{ session: "chat-2" }, [2]],
      [{ session }, [3]],
      [{ user: "carol" }, [4]],
      [{ user: "dave" }, [8]],
      [{ user: "erin" }, [9]],
      [{ session: "thread" }, [10]],
      [{ user: "fay" }, [11]],
      [{ tenant: "initech" }, [12]],
      [{ user: "ann", tenant: "globex" }, [6]],
      [{ tenant: "globex" }, [7]],
    ]) {
      expect(await services.traces.erase(subject), JSON.stringify(subject)).toEqual({ traces: erased.map(traceId) });
    }
    expect((await get("/api/traces")).traces).toMatchObject([{ trace_id: traceId(5) }]);
  });

  test("erases MIMORI's events, log records that wait for their span, and undelivered webhooks", async ({
    open,
    rowsIn,
  }) => {
    vi.stubEnv("BELAY_WEBHOOK_SECRET", "shared");
    const failing = await serve((_, __, response) => response.writeHead(500).end());
    const { send, sendEvents, post, get, services } = await open({ webhook: [failing] });
    await sendEvents([{ event_type: "tool_end", sequence_number: 1, payload: { output: ATTACK } }]);
    await sendEvents([], { session_id: "empty" });
    await send([runOf(1, "ann")]);
    const record = { spanId: spanId(9), eventName: "gen_ai.user.message", body: anyValue({ content: "hello" }) };
    const logRecords = [1, 2].map((trace) => ({ ...record, traceId: traceId(trace) }));
    await post("/v1/logs", { resourceLogs: [{ scopeLogs: [{ logRecords }] }] });
    expect([await rowsIn("deliveries"), await rowsIn("message_events")]).toEqual([2, 2]);

    for (const subject of [{ user: "ann" }, { trace: traceId(2) }, { session: "s1" }, { session: "empty" }]) {
      await services.traces.erase(subject);
    }
    for (const table of ["mimori_events", "message_events", "deliveries", "findings", "spans", "texts"]) {
      expect(await rowsIn(table), table).toBe(0);
    }
    expect((await get("/api/sessions")).sessions).toEqual([]);
  });
}
