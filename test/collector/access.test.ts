import { once } from "node:events";
import { request } from "node:http";
import { describe, expect, test } from "vitest";
import { belay } from "../support/process.ts";
import { usePostgres } from "../support/services.ts";
import { tempFolder } from "../support/temp.ts";
import { exportOf, span, TOKEN, useCollector } from "./support.ts";

const postgres = usePostgres();
const bearer = (key) => ({ authorization: `Bearer ${key}` });
const SPANS = exportOf([span({ id: 1 }), span({ id: 2 }), span({ id: 3 })]);

/** `fetch` does not let a caller set Host. */
async function statusAs(host, url, headers) {
  const options = { method: "POST", headers: { host, "content-type": "application/json", ...headers } };
  const [response] = await once(request(`${url}/v1/traces`, options).end("{}"), "response");
  return response.resume().statusCode;
}

test("refuses other origins and host names, and asks a proxied request for a key", async () => {
  const { url, post } = await useCollector({ allowHost: ["Belay.test"] });
  expect(await statusAs("localhost:1", url)).toBe(200);
  expect(await statusAs("rebound.test", url, bearer(TOKEN))).toBe(403);
  expect(await statusAs("belay.test", url)).toBe(401);
  expect(await statusAs("belay.test", url, { ...bearer(TOKEN), origin: "https://belay.test" })).toBe(200);
  for (const origin of ["http://page.test", "null", "http://127.0.0.1:1"]) {
    expect((await post("/v1/traces", SPANS, { origin })).status, origin).toBe(403);
  }
  const { headers } = await post("/v1/traces", SPANS, { origin: url });
  expect(headers.get("content-security-policy")).toMatch(/^default-src 'self';(?!.*unsafe)/);
});

test("will not listen beyond loopback without a token of the operator's choosing", async () => {
  const { code, stderr } = await belay(["serve", "--host", "0.0.0.0", "--port", "0"], {
    env: { BELAY_STATE_DIR: tempFolder() },
  });
  expect([code, stderr]).toEqual([78, expect.stringContaining("BELAY_ADMIN_TOKEN")]);
});

describe.for(["sqlite", "postgres"])("%s", (store) => {
  async function twoCollectors(context, options) {
    const first = await useCollector({ db: store === "postgres" ? await postgres(context) : undefined, ...options });
    return [first, await useCollector({ db: first.db, ...options })];
  }

  test("a key is limited, expires, is revoked everywhere at once, and is not stored", async (context) => {
    const [first, second] = await twoCollectors(context, { requireKey: true });
    const status = async (key) => (await second.post("/v1/traces", SPANS, key && bearer(key))).status;
    const create = async (body) => (await first.operate("POST", "/api/keys", { name: "agent", ...body })).json();
    const [usual, slow, old] = [
      await create(),
      await create({ spans_per_minute: 2 }),
      await create({ expires_in_days: 1 }),
    ];
    expect([await status(), await status("unknown"), await status(usual.key), await status(old.key)]).toEqual([
      401, 401, 200, 200,
    ]);

    expect(await status(slow.key)).toBe(200);
    const limited = await second.post("/api/ingest/event", { agent_name: "a", events: [] }, bearer(slow.key));
    expect([limited.status, (await limited.json()).error.code]).toEqual([429, "rate_limited"]);
    expect(Number(limited.headers.get("retry-after"))).toBeGreaterThan(0);

    const { db } = first.services;
    await db.updateTable("ingest_keys").set({ expires_ms: 1 }).where("id", "=", old.id).execute();
    await first.operate("DELETE", `/api/keys/${usual.id}`);
    expect([await status(usual.key), await status(old.key)]).toEqual([401, 401]);
    const kept = JSON.stringify([
      await db.selectFrom("ingest_keys").selectAll().execute(),
      await first.get("/api/keys"),
    ]);
    expect(kept).toContain(usual.prefix);
    expect(kept).not.toContain(usual.key);
  });

  test("a link logs in once, on any collector, and leads only to the dashboard", async (context) => {
    const [first, second] = await twoCollectors(context);
    const { path } = await (await first.operate("POST", "/api/login-links")).json();
    const follow = (next) => fetch(`${second.url}${path}?next=${encodeURIComponent(next)}`, { redirect: "manual" });
    const { headers } = await follow("/traces/1?span=2");
    expect(headers.get("location")).toBe("/traces/1?span=2");
    expect(headers.get("set-cookie")).toMatch(/HttpOnly.*SameSite=Strict/);
    for (const next of ["//page.test", "/\\page.test", "https://page.test"]) {
      const again = (await follow(next)).headers;
      expect([again.get("location"), again.get("set-cookie")]).toEqual(["/", null]);
    }
    const withCookie = (method, route) =>
      fetch(second.url + route, { method, headers: { cookie: headers.get("set-cookie").split(";")[0] } });
    expect((await withCookie("GET", "/api/stats")).status).toBe(200);
    await withCookie("DELETE", "/api/login");
    expect((await withCookie("GET", "/api/stats")).status).toBe(401);
    expect((await first.post("/api/login", { token: "guess" })).status).toBe(401);
    expect((await first.post("/api/login", { token: TOKEN })).headers.get("set-cookie")).toContain("HttpOnly");
  });
});

test("belay keys prints a key once, lists it and revokes it", async () => {
  const { env, post } = await useCollector();
  const key = (await belay(["keys", "create", "ci"], { env })).stdout.trim();
  expect((await post("/v1/traces", SPANS, bearer(key))).status).toBe(200);
  expect((await belay(["keys", "revoke", key], { env })).stdout).toBe(`Revoked ${key.slice(0, 12)} (ci).\n`);
  expect((await belay(["keys"], { env })).stdout).toMatch(/belay_\w{6} +ci +revoked +1200000 +\d{4}-/);
  expect((await post("/v1/traces", SPANS, bearer(key))).status).toBe(401);
});
