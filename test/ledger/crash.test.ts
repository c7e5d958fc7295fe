import { expect, test } from "vitest";
import { tempFolder } from "../support/temp.ts";
import { drill } from "./crash/drill.js";
import { useStores } from "./stores.ts";

const stores = useStores();
const SIZE = { processes: 4, keys: 200, kills: 9, seed: 7 };

test.for(["file", "redis", "postgres"])(
  "on %s, killed workers repeat no effect and hide none",
  async (name, context) => {
    const { faults, kills, unknown } = await drill({
      folder: tempFolder(),
      storage: await stores[name](context),
      ...SIZE,
    });
    expect(faults).toEqual({ ranTwice: 0, wrongResult: 0, unreported: 0, otherRefusals: 0 });
    expect(kills).toBeGreaterThan(0);
    expect(unknown).toBeGreaterThan(0);
  },
);

test("with no ledger, the same drill finds every effect repeated", async () => {
  const { faults } = await drill({ folder: tempFolder(), processes: 1, keys: 10, kills: 0, seed: 7 });
  expect(faults.ranTwice).toBe(10);
});
