import { expect, test } from "vitest";
import { useCollector } from "../../test/collector/support.ts";

test("a parameter that is unknown or repeated is refused by name", async () => {
  const { operate } = await useCollector();
  const refusals = {
    "/api/traces?usr=ann": '"usr" is not a parameter. Did you mean "user"?',
    "/api/agents?owner=": '"owner" is not a parameter. This route takes sort.',
    "/api/stats?user=ann": '"user" is not a parameter. This route takes none.',
    "/api/traces?user=ann&user=bob": "user: give it once.",
  };
  for (const [path, message] of Object.entries(refusals)) {
    const response = await operate("GET", path);
    expect([response.status, (await response.json()).message]).toEqual([400, message]);
  }
});
