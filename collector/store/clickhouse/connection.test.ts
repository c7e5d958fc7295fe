/** What needs no engine, or one that cannot run in tests. The rest is in test/interop/clickhouse.test.ts. */
import { expect, onTestFinished, test } from "vitest";
import { serve } from "../../../test/support/http.ts";
import { openClickHouse } from "./connection.ts";
import { ids, sql } from "./sql.ts";

test("a Replicated database gets replicated tables, inserts at a quorum, and reads that catch up", async () => {
  const requests = [];
  const url = await serve(({ url, headers }, body, response) => {
    const settings = Object.fromEntries(new URL(url, "http://localhost").searchParams);
    requests.push({ ...settings, statement: settings.query ?? String(body), login: headers.authorization });
    response.end(String(body).includes("system.databases") ? '{"engine":"Replicated"}\n' : "");
  });
  const house = await openClickHouse(`clickhouse://ann:p%40ss@${new URL(url).host}/shop`);
  onTestFinished(() => house.close());
  await house.catchUp("spans");

  const engines = requests.flatMap(({ statement }) => statement.match(/(?<=ENGINE = )\w+/) ?? []);
  expect(new Set(engines)).toEqual(new Set(["ReplicatedReplacingMergeTree"]));
  expect(requests.slice(-2)).toMatchObject([
    { database: "shop", insert_quorum: "auto", async_insert: "0", login: `Basic ${btoa("ann:p@ss")}` },
    { statement: "SYSTEM SYNC REPLICA spans LIGHTWEIGHT" },
  ]);
});

test("a refusal names the server and the cause, and not the password", async () => {
  const url = await serve((_request, _body, response) => response.writeHead(403).end("Authentication failed"));
  const opening = openClickHouse(`clickhouse://ann:hunter22@${new URL(url).host}`);
  await expect(opening).rejects.toThrow(
    new Error(`cannot open the store in ClickHouse at ${new URL(url).origin}: Authentication failed`),
  );
});

test("users' text never becomes part of a statement", () => {
  const text = "x') OR 1 --\\";
  expect(sql`a = ${text} AND b IN ${ids([text, "ab-1"])}`.compile()).toEqual({
    query: "a = {p1: String} AND b IN ('ab-1')",
    query_params: { p1: text },
  });
});
