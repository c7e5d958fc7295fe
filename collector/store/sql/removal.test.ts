import { randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { inflateRawSync } from "node:zlib";
import { expect, test } from "vitest";
import { spansOf, turnsOf } from "../../../bench/collector/conversations.js";
import { toJson } from "../../../bench/collector/load.js";
import { ATTACK } from "../../../test/collector/conformance/support.ts";
import { toolSpan, useCollector } from "../../../test/collector/support.ts";
import { usePostgres } from "../../../test/support/services.ts";
import { candidates, containing } from "./text-index.ts";

const postgres = usePostgres();

test("an erasure leaves no copy in the SQLite file or its log, plain, compressed or indexed", async () => {
  const { db: file, send, services } = await useCollector();
  const { db, traces } = services;
  const secret = (n) => `private-${n}-${randomBytes(600).toString("hex")}`;
  // Users take turns, in several commits, so that their rows share pages and move between them.
  for (let batch = 0; batch < 6; batch++) {
    const spans = Array.from({ length: 120 }, (_, n) => {
      const user = n % 3 === 0 ? "erased-user" : `other-${n}`;
      const attributes = { "user.id": user, "gen_ai.conversation.id": `${user}-chat-${n}` };
      const result = `${ATTACK} ${user} ${n % 2 ? secret(n) + secret(n) : "in short"}`;
      return toolSpan("read", { trace: batch * 1000 + n + 1, attributes, result });
    });
    await send(spans, { "host.name": "shared" });
  }
  await send([toolSpan("read", { trace: 9000, attributes: { "user.id": "erased-user" } })], { owner: "erased-user" });
  while (await traces.maintain());
  const textOf = ({ size, body }) => String(body.length < size ? inflateRawSync(body) : body);
  const stored = (await db.selectFrom("texts").selectAll().execute()).map((row) => ({
    ...row,
    body: Buffer.from(row.body),
  }));
  const theirs = stored.filter((row) => textOf(row).includes("erased-user"));
  const [{ bits }] = await db.selectFrom("text_filters").select("bits").orderBy("id").limit(1).execute();
  const traits = [
    "erased-user",
    Buffer.from(bits).subarray(100, 140),
    ...theirs.flatMap(({ digest, body }) => [digest, body.subarray(-24)]),
  ];
  const present = () => {
    const bytes = Buffer.concat(
      [file, `${file}-wal`].filter((path) => existsSync(path)).map((path) => readFileSync(path)),
    );
    return traits.filter((trait) => bytes.includes(trait)).length;
  };
  expect(theirs.length).toBeGreaterThan(100);
  expect(present()).toBeGreaterThan(traits.length * 0.95);

  expect((await traces.erase({ user: "erased-user" })).traces).toHaveLength(241);
  expect(present()).toBe(0);
  while (await traces.maintain());
  expect((await candidates(db, containing("erased-user in short"))).traces.size).toBeLessThan(240);
  expect((await traces.findTraces({ q: "other-1 private" }, { limit: 50 })).traces).toHaveLength(6);
});

test.for(["sqlite", "postgres"])("retention frees the texts that no newer trace uses: %s", async (store, context) => {
  const { post, get, services } = await useCollector({
    db: store === "postgres" ? await postgres(context) : undefined,
  });
  const { db, traces } = services;
  const results = (name) => Array.from({ length: 12 }, (_, n) => `${name} read page ${n}. `.repeat(100));
  const [ended, going] = ["ended", "going"].map((name) =>
    [...turnsOf(name, results(name))].map((turn) => spansOf("Belay", turn)),
  );
  const count = async (table) => (await db.selectFrom(table).selectAll().execute()).length;
  await post("/v1/traces", toJson(going.at(-1), {}));
  const needed = await count("texts");
  await post("/v1/traces", toJson([...ended, ...going].flat(), {}));
  const kept = going.at(-1)[0];
  await db.updateTable("traces").set({ received_ms: 1 }).where("trace_id", "!=", kept.traceId).execute();

  while (await traces.expire(2));
  expect(await count("texts")).toBe(needed);
  expect((await get(`/api/traces/${kept.traceId}`)).spans[0].attributes).toMatchObject(kept.attributes);
  while (await traces.expire(Date.now() + 1000));
  expect([await count("texts"), await count("text_uses")]).toEqual([0, 0]);
});
