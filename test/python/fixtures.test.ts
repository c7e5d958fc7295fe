import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { useCollector } from "../collector/support.ts";
import { ROOT } from "../support/install-apps.ts";
import { expectStored, expectWholeRun, storedRun } from "./checks.ts";
import { readFixture, requirementsOf } from "./fixture.ts";
import { recipes } from "./recipes.ts";

/** The cells of each row of the support table, by the recipe that it links to. */
const TABLE = new Map(
  [
    ...readFileSync(join(ROOT, "examples", "python", "README.md"), "utf8").matchAll(
      /^\|(.+?recipes\/([\w-]+)\/agent\.py.+)\|/gm,
    ),
  ].map(([, row, recipe]) => [recipe, row.split("|").map((cell) => cell.trim())]),
);

async function collectorWith(requests) {
  const { url, post } = await useCollector();
  for (const request of requests) {
    expect((await post(request.resourceLogs ? "/v1/logs" : "/v1/traces", request)).status).toBe(200);
  }
  return url;
}

/** Each span in a request of its own, as it ends. A slow run arrives so. */
function oneByOne(requests) {
  const singles = requests
    .flatMap(({ resourceSpans = [] }) => resourceSpans)
    .flatMap(({ resource, scopeSpans }) =>
      scopeSpans.flatMap(({ scope, spans }) => spans.map((span) => ({ resource, scope, span }))),
    );
  return singles
    .sort((a, b) => Number(BigInt(a.span.endTimeUnixNano) - BigInt(b.span.endTimeUnixNano)))
    .map(({ resource, scope, span }) => ({ resourceSpans: [{ resource, scopeSpans: [{ scope, spans: [span] }] }] }));
}

test("the support table has a row for each recipe, and no other", () => {
  expect([...TABLE.keys()].sort()).toEqual(recipes.map(([name]) => name).sort());
});

describe.for(recipes)("what %s sent", ([name, recipe]) => {
  const { requirements, requests } = readFixture(name);

  test("came from the versions that its recipe pins", () => {
    expect(requirements).toEqual(requirementsOf(name));
    for (const line of requirements) expect(line).toMatch(/^[\w[\],-]+==\d[\w.]*$/);
  });

  test("is what the support table says", () => {
    const [, version, tracedBy, , notSent] = TABLE.get(name);
    expect(version).toBe(requirements[0].split("==")[1]);
    expect(notSent).toBe(recipe.lacks.join(", "));
    const instrumentors = requirements.flatMap((line) => line.match(/-instrumentation-([\w-]+)==/)?.[1] ?? []);
    expect([...tracedBy.matchAll(/`(.+?)`/g)].map(([, short]) => short)).toEqual(instrumentors);
  });

  test("is a whole run, with totals, a finding, a diff and a replay", async () => {
    await expectWholeRun(await collectorWith(requests), recipe);
  });

  test("is the same run when each span comes alone, and twice", async () => {
    const repeated = oneByOne(requests).flatMap((request) => [request, request]);
    expectStored(await storedRun(await collectorWith(repeated)), recipe);
  });
});
