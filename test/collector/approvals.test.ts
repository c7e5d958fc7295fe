import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { tableIn } from "../../collector/approvals/rows.ts";
import { belay } from "../support/process.ts";
import { usePostgres } from "../support/services.ts";
import { chatSpan, traceId, useCollector } from "./support.ts";

const postgres = usePostgres();

async function hold({ operate }, args, more) {
  const id = randomUUID();
  await operate("PUT", `/v1/approvals/${id}`, {
    tool: "pay",
    arguments: args,
    reasons: [],
    timeout_ms: 60_000,
    ...more,
  });
  return id;
}

test("arguments keep every digit, and a terminal shows what is invisible", async () => {
  const collector = await useCollector();
  const args = '{"account":12345678901234567891,"rate":0.10000000000000000001,"to":"a\u200db\\u202e"}';
  const id = await hold(collector, args);
  for (const path of ["", `/${id}`]) {
    expect(await (await collector.operate("GET", `/api/approvals${path}`)).text()).toContain(`"arguments":${args}`);
  }
  const print = async (...words) => (await belay(["approvals", "show", id, ...words], { env: collector.env })).stdout;
  expect(await print()).toMatch(/12345678901234567891,\s+"rate": 0.10000000000000000001,\s+"to": "a\\u200db\\u202e"/);
  expect(await print("--json")).toContain('"account": 12345678901234567891');
});

test("one call with deeply nested arguments does not hide the others", async () => {
  const collector = await useCollector();
  for (const args of ["{}", "[".repeat(50_000) + "]".repeat(50_000)]) await hold(collector, args);
  expect((await collector.get("/api/approvals")).approvals.length).toBe(2);
});

test("the conversation leaves out other users in the same trace, and what came after the decision", async () => {
  const collector = await useCollector();
  const chat = (id, user, at) => chatSpan({ id, at, name: `chat ${id}`, attributes: { "user.id": user } });
  await collector.send([chat(1, "u_1", 0), chat(2, "u_2", 0), chat(3, "u_1", 7_200_000)]);
  const id = await hold(collector, "{}", { trace_id: traceId(1), user_id: "u_1" });
  await collector.operate("POST", `/api/approvals/${id}/deny`);
  const { traces } = await collector.get(`/api/approvals/${id}/conversation`);
  expect(traces.flatMap(({ spans }) => spans.map(({ name }) => name))).toEqual(["chat 1"]);
});

describe.for(["sqlite", "postgres"])("%s", (store) => {
  test("pages skip no call of the same millisecond, and search finds calls that an older Belay stored", async (context) => {
    const collector = await useCollector({ db: store === "postgres" ? await postgres(context) : undefined });
    const { get, operate, services } = collector;
    const ids = [];
    for (const order of ["A_1", "AB1", "50%"]) ids.push(await hold(collector, JSON.stringify({ order })));
    await tableIn(services.db).updateTable("approvals").set({ created_ms: Date.now(), search_text: null }).execute();
    const first = await get("/api/approvals?limit=2");
    const second = await get(`/api/approvals?limit=2&cursor=${first.next}`);
    expect([...first.approvals, ...second.approvals].map(({ id }) => id).sort()).toEqual(ids.toSorted());

    await operate("POST", `/api/approvals/${ids[1]}/deny`, { note: "Zu früh" });
    const found = async (q) =>
      (await get(`/api/approvals?status=all&${new URLSearchParams({ q })}`)).approvals.map(({ id }) => id);
    expect([await found("a_1"), await found("FRÜH ab1"), await found("%")]).toEqual(ids.map((id) => [id]));
  });
});
