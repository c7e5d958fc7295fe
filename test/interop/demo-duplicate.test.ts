import { expect, test } from "vitest";
import { belay, startServe } from "../support/process.ts";
import { tempFolder } from "../support/temp.ts";

test("belay demo duplicate installs LangGraph, and pays twice without Belay and once with it", async () => {
  const { env } = await startServe(tempFolder());
  const { stdout, code } = await belay(["demo", "duplicate"], { env });
  expect([code, stdout.match(/Payments made: \d/g)]).toEqual([0, ["Payments made: 2", "Payments made: 1"]]);
  expect(stdout).toMatch(/send_payment.*replay/i);
});
