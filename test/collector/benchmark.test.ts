import { expect, test } from "vitest";
import { routeCases } from "../../bench/collector/route-cases.js";
import { createApp } from "../../collector/app.ts";
import { useCollector } from "./support.ts";

test("the benchmark of routes leaves none out", async () => {
  const { routes } = createApp((await useCollector()).services);
  const served = routes
    .map(({ method, path }) => `${method} ${path}`)
    .filter((route) => /^\w+ \/(api|v1)\/\w/.test(route));
  const timed = routeCases({}, { sessions: [] }, 1).map(([route]) => route);
  expect(served.length).toBeGreaterThan(30);
  expect(served.filter((route) => !route.startsWith("ALL") && !timed.includes(route))).toEqual([]);
});
