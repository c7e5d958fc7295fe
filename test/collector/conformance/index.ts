/** What every trace store must do. A back end faces each case, unless it names the case with a reason. */

import { describe, expect, test } from "vitest";
import { useCollector } from "../support.ts";
import { collectorsCases } from "./collectors.ts";
import { crashesCases } from "./crashes.ts";
import { erasureCases } from "./erasure.ts";
import { listsCases } from "./lists.ts";
import { messagesCases } from "./messages.ts";
import { retentionCases } from "./retention.ts";
import { searchCases } from "./search.ts";
import { totalsCases } from "./totals.ts";
import { writesCases } from "./writes.ts";

const TOPICS = [
  writesCases,
  listsCases,
  totalsCases,
  retentionCases,
  collectorsCases,
  crashesCases,
  messagesCases,
  searchCases,
  erasureCases,
];

/**
 * `create(context)` makes an empty store. It answers with:
 * - `options`, which start a collector on it
 * - `rowsIn(table)`, which counts a table's rows, and `renameTable(from, to)`
 * - `nextCutoff()`, which answers with a time for `expire` that is after all writes so far and before all later ones
 *
 * A case gets those, and `open(options)`, which starts one more collector on the store.
 * `exemptions` has a reason for each case, by its whole title, that the back end cannot pass.
 */
export function conformance(name, create, exemptions = {}) {
  describe(name, () => {
    const titles = [];
    const add = (title, check) => {
      titles.push(title);
      test(title, async (context) => {
        if (title in exemptions) context.skip(exemptions[title]);
        const store = await create(context);
        await check({ ...store, open: (options) => useCollector({ ...store.options, ...options }) });
      });
    };
    for (const cases of TOPICS) cases(add);
    test("is exempt only from cases that exist", () => {
      expect(titles).toEqual(expect.arrayContaining(Object.keys(exemptions)));
    });
  });
}
