/** What every store must do, on real servers. */

import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { defineGuard } from "../../../core/pipeline/guard.ts";
import { runtime } from "../../../core/runtime.ts";
import { spaceOf } from "../../../storage/location.ts";
import { Records } from "../../../storage/records/index.ts";
import { failing, heldOpen, INVOICE, useLedger } from "../../../test/ledger/calls.ts";
import { useStores } from "../../../test/ledger/stores.ts";
import { parsePolicy } from "../../parse-policy.ts";
import { sessionStore } from "../../session-store.ts";
import { locationOf } from "../../store-location.ts";
import { approverInCodeOf } from "../../tools/approval/approver.ts";
import { SavedValues } from "../state/saved.ts";
import { reconcilersOf } from "./reconcile.ts";

const stores = useStores();
afterEach(() => {
  vi.useRealTimers();
  reconcilersOf(runtime).clear();
});

/** Moves the clock on, but no timer, as for a worker that is frozen. */
function later(seconds) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + seconds * 1000, shouldAdvanceTime: true });
}

describe.for(Object.keys(stores))("%s", (name) => {
  const store = stores[name];
  const policyOf = (rules) => parsePolicy(JSON.stringify(rules));

  test("of many writers that read one version, one wins", async (context) => {
    const location = locationOf(policyOf({ mode: "block" }), "test", await store(context));
    const records = new Records(location.backend, spaceOf(location, "test"));
    const race = async (expected) =>
      (await Promise.all([1, 2, 3, 4, 5].map((n) => records.swap("k", expected, { n })))).filter(Boolean);
    const [first, ...others] = await race(undefined);
    const [second, ...more] = await race(first);
    expect([others, more, (await records.get("k")).stamp]).toEqual([[], [], second]);
    expect([await records.remove("k", first), await records.remove("k", second)]).toEqual([false, true]);
    expect([await records.get("k"), await records.swap("k", second, {})]).toEqual([undefined, undefined]);
  });

  test("a scan gives each record of its space once, past one page", async (context) => {
    const location = locationOf(policyOf({ mode: "block" }), "test", await store(context));
    const [records, other] = ["a", "a:b"].map((kind) => new Records(location.backend, spaceOf(location, kind)));
    await other.put("other", {});
    const keys = Array.from({ length: 1010 }, (_, n) => `k${n}`);
    await Promise.all(keys.map((key) => records.swap(key, undefined, {})));
    const seen = [];
    for await (const { key } of records.scan()) seen.push(key);
    expect(seen.sort()).toEqual(keys.sort());
  });

  test("a finished call replays its result in its original shape", async (context) => {
    const { pay, spans } = useLedger(await store(context));
    const result = { at: new Date(5), cents: 10n, pdf: Buffer.from("%"), tags: new Set(["a\0\ud800"]), no: undefined };
    expect(await pay(() => result)).toBe(result);
    expect(await pay(failing, {}, { amount: 120, invoice: 7 })).toStrictEqual(result);
    expect(spans().map(({ attributes }) => attributes["belay.guard.action"])).toEqual(["allow", "replay"]);
  });

  test("a concurrent duplicate waits for the first, and neither asks nor counts", async (context) => {
    const { pay, effect, statuses } = useLedger(await store(context), { tool: { approve_if: "true", max_calls: 1 } });
    const person = heldOpen();
    approverInCodeOf(runtime).current = vi.fn(person.body);
    onTestFinished(() => {
      approverInCodeOf(runtime).current = undefined;
    });
    const sessionId = `duplicates on ${name}`;
    const calls = [1, 2, 3].map(() => pay(effect, { sessionId }));
    await person.started;
    expect(await statuses()).toEqual(["waiting"]);
    person.finish(true);
    expect(await Promise.all(calls)).toEqual(["payment 1", "payment 1", "payment 1"]);
    expect(approverInCodeOf(runtime).current).toHaveBeenCalledOnce();
  });

  test("a lease is renewed while the tool runs", async (context) => {
    const { pay, entries } = useLedger({ ...(await store(context)), in_flight_ttl: 0.3 });
    const slow = heldOpen();
    const first = pay(slow.body);
    await slow.started;
    const [{ value }] = await entries();
    const renewed = async () => (await entries())[0].value.leaseUntil > value.leaseUntil + 300;
    await vi.waitUntil(renewed, { timeout: 30_000 });
    slow.finish("paid");
    expect([await first, await pay(failing)]).toEqual(["paid", "paid"]);
  });

  test("a dead claim is unknown and is not run again, but its worker may still finish", async (context) => {
    const { pay, effect, statuses, spans } = useLedger(await store(context));
    const frozen = heldOpen();
    const first = pay(frozen.body);
    await frozen.started;
    later(3600);
    await expect(pay()).rejects.toThrow("outcome unknown");
    expect(spans()[0].events[0].attributes).toMatchObject({ rule: "outcome_unknown", severity: "high" });
    expect(await statuses()).toEqual(["unknown"]);
    frozen.finish("paid");
    expect([await first, await pay(), effect.mock.calls]).toEqual(["paid", "paid", []]);
  });

  test("the fence stops a superseded worker from writing", async (context) => {
    const { pay } = useLedger(await store(context), { tool: { effect: "idempotent" } });
    const frozen = heldOpen();
    const first = pay(frozen.body);
    await frozen.started;
    later(3600);
    expect(await pay()).toBe("payment 1");
    frozen.finish("stale");
    await first;
    expect(await pay()).toBe("payment 1");
  });

  test("an error leaves the outcome unknown until a reconciler is sure", async (context) => {
    const { pay, effect } = useLedger(await store(context));
    for (const callId of ["a", "b"]) await expect(pay(failing, { callId })).rejects.toThrow("socket hang up");
    for (const unsure of [() => ({ status: "unknown" }), failing, () => true]) {
      reconcilersOf(runtime).set("pay", unsure);
      await expect(pay(effect, { callId: "a" })).rejects.toThrow("outcome unknown");
    }
    reconcilersOf(runtime).set("pay", (call) => ({ status: "completed", result: call.arguments }));
    expect(await pay(effect, { callId: "a" })).toEqual(INVOICE);
    reconcilersOf(runtime).set("pay", () => ({ status: "not_executed" }));
    const again = await Promise.all([1, 2, 3].map(() => pay(effect, { callId: "b" })));
    expect(again).toEqual(["payment 1", "payment 1", "payment 1"]);
  });

  test("a call that a later guard refuses gives its key back", async (context) => {
    const limits = vi.fn().mockReturnValueOnce({ action: "deny", reason: "not now" });
    const guards = [defineGuard({ name: "busy", tool: { limits } })];
    const { pay, effect } = useLedger(await store(context), { guards, tool: { id_from: ["invoice"] } });
    await expect(pay()).rejects.toThrow("not now");
    expect(await pay(effect, {}, { invoice: 7, amount: 5 })).toBe("payment 1");
  });

  test("retention drops a result, and never its key", async (context) => {
    const { pay, effect, ledger, entries } = useLedger({ ...(await store(context)), retention: "1h" });
    await pay();
    expect([await ledger.records.sweep(), await pay()]).toEqual([0, "payment 1"]);
    later(3601);
    await ledger.records.sweep();
    expect([await ledger.records.sweep(), (await entries())[0].value.result]).toEqual([0, undefined]);
    await expect(pay()).rejects.toThrow("already ran and succeeded");
    expect(effect).toHaveBeenCalledOnce();
  });

  test.for([
    ["damaged", "{oops", "CorruptStoreError"],
    ["of no known status", '{"format":1,"value":{}}', "CorruptStoreError"],
    ["from a newer Belay", '{"format":2,"value":{}}', "ConfigurationError"],
  ])("an entry that is %s stops the tool", async ([, value, error], context) => {
    const { pay, effect, ledger, entries } = useLedger(await store(context));
    await pay();
    const [{ key, stamp }] = await entries();
    await ledger.location.backend.swap(spaceOf(ledger.location, "action"), key, stamp, { stamp: "x", value });
    await expect(pay()).rejects.toThrow(`store cannot be used (${error})`);
    expect(effect).toHaveBeenCalledOnce();
  });

  test("a session's counters are reserved atomically, its lists keep their order, and both expire", async (context) => {
    const policy = policyOf({ action_ledger: await store(context), sessions: { retention: "1d" } });
    const [sessions, session] = [sessionStore(policy), { sessionKey: `session:limits on ${name}` }];
    const granted = await Promise.all([1, 2, 3, 4, 5].map(() => sessions.reserve(session, "__proto__", 1, 3)));
    expect(granted).toEqual([true, true, true, false, false]);
    void sessions.add(session, "__proto__", -0.5);
    for (const item of ["a", "b", "c"]) void sessions.append(session, "taint", item);
    const reloaded = sessionStore({ ...policy });
    const state = () => Promise.all([reloaded.read(session, "__proto__"), reloaded.list(session, "taint", 1)]);
    expect(await state()).toEqual([2.5, ["b", "c"]]);
    later(86_401);
    expect(await state()).toEqual([0, []]);
  });

  test("saved values come back whole, and can be cleared", async (context) => {
    const saved = new SavedValues(policyOf({ action_ledger: await store(context) }), "memory");
    await Promise.all([saved.set("a:*", [1], {}), saved.set("b", [2], {})]);
    await saved.set("a:*", [{ at: new Date(1) }], {});
    await saved.clear("b");
    expect([await saved.get("a:*"), await saved.get("b")]).toEqual([[{ at: new Date(1) }], undefined]);
  });
});
