import { join } from "node:path";
import Database from "libsql";
import { expect, onTestFinished, test, vi } from "vitest";
import { tempFolder } from "../../test/support/temp.ts";
import { connectSqlite } from "../sqlite.ts";
import { SqliteBackend } from "./sqlite.ts";

test("while a write waits for another process's lock, reads are fresh and other writes are committed", async () => {
  const file = join(tempFolder(), "records.db");
  const backend = new SqliteBackend(file);
  const row = (stamp) => ({ stamp, value: "{}" });
  backend.swap("s", "a", undefined, row("1"));
  const other = connectSqlite(file);
  other.exec("BEGIN IMMEDIATE");
  const waiting = backend.swap("s", "b", undefined, row("1"));
  expect(backend.get("s", "a").stamp).toBe("1");
  other.exec("UPDATE belay_records SET stamp = '2'; COMMIT");
  expect(backend.get("s", "a").stamp).toBe("2");
  expect(backend.swap("s", "a", "2", row("3"))).toBe(true);
  expect(other.prepare("SELECT stamp FROM belay_records").all()).toEqual([{ stamp: "3" }]);
  expect(await waiting).toBe(true);
  backend.close();
  other.close();
});

test("only a write that asks for it is committed without waiting for the disk", () => {
  const [NORMAL, FULL] = [1, 2];
  const levels = [];
  const { exec } = Database.prototype;
  const backend = new SqliteBackend(join(tempFolder(), "records.db"));
  const write = (key, deferSync) => backend.swap("s", key, undefined, { stamp: "1", value: "{}", deferSync });
  write("set-up");
  const spy = vi.spyOn(Database.prototype, "exec").mockImplementation(function (sql) {
    if (sql === "COMMIT") levels.push(this.prepare("PRAGMA synchronous").get().synchronous);
    return exec.call(this, sql);
  });
  onTestFinished(() => spy.mockRestore());
  write("a", true);
  write("b");
  write("c", true);
  backend.remove("s", "a", "1");
  write("d", true);
  backend.close();
  write("e", true);
  write("f");
  backend.close();
  expect(levels).toEqual([NORMAL, FULL, NORMAL, FULL, NORMAL, NORMAL, FULL]);
});
