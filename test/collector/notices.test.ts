import { createHmac, randomUUID } from "node:crypto";
import { expect, test, vi } from "vitest";
import { parseThreshold } from "../../collector/notices/thresholds.ts";
import { parsePolicy } from "../../guards/parse-policy.ts";
import { runApp } from "../support/app.ts";
import { serve } from "../support/http.ts";
import { usePostgres } from "../support/services.ts";
import { agentSpan, chatSpan, PATIENTLY, T0, useCollector } from "./support.ts";

const postgres = usePostgres();

/** Collectors on one store, whose webhook is a mock. `settled` answers with its posts once `count` have come and none waits. */
async function withWebhook(options = {}, collectors = 1) {
  const posts = [];
  const hook = await serve(({ headers }, body, response) => {
    posts.push({ ...JSON.parse(body), headers, raw: String(body) });
    response.end("ok");
  });
  vi.stubEnv("BELAY_WEBHOOK_SECRET", "shared");
  const started = [];
  while (started.length < collectors) started.push(await useCollector({ webhook: [hook], ...options }));
  const waiting = () => started[0].services.db.selectFrom("deliveries").select("id").execute();
  const settled = (count) =>
    vi.waitUntil(async () => posts.length >= count && (await waiting()).length === 0 && posts, PATIENTLY);
  return { collectors: started, settled };
}

test("a held call is told once with its link, and users' text stays text", async (context) => {
  const options = { db: await postgres(context), publicUrl: new URL("https://belay.example") };
  const { collectors, settled } = await withWebhook(options, 2);
  const hostile = "<!channel> <https://evil.example|click> @here *now* _so_ `x` :fire: www.evil.example\n> &amp;";
  const id = randomUUID();
  const ask = { tool: hostile, user_id: "<@U1>", arguments: '{"iban":"DE89"}', reasons: [], timeout_ms: 60_000 };
  const body = JSON.stringify(ask);
  await Promise.all(collectors.map(({ url }) => fetch(`${url}/v1/approvals/${id}`, { method: "PUT", body })));
  const [post, ...others] = await settled(1);
  expect(others).toEqual([]);
  const link = `https://belay.example/approvals/${id}`;
  expect(post).toMatchObject({ type: "held", mrkdwn: false, notice: { approval_id: id, tool: hostile, url: link } });
  expect(post.text.endsWith(` ${link}`)).toBe(true);
  expect(post.text.replace(link, "")).not.toMatch(/[<>\n]|:\/\/|@\w|[*`]\w|\s_\w|:fire:|evil\.example/);
  const texts = post.blocks.flatMap(({ text, fields = [] }) => [text, ...fields]);
  expect(texts.filter(({ type }) => type !== "plain_text").map(({ text }) => text)).toEqual([
    `<${link}|Open in Belay>`,
  ]);
  expect(texts.map(({ text }) => text)).toContain("User: &lt;@U1&gt;");
  expect(post.raw).not.toContain("DE89");
  const signed = createHmac("sha256", "shared").update(`${post.headers["x-belay-timestamp"]}.${post.raw}`);
  expect(post.headers["x-belay-signature"]).toBe(`sha256=${signed.digest("hex")}`);
});

test("a spent quota is told once for each owner, whichever collector refuses the calls", async (context) => {
  const quotas = "quotas: [{ name: refunds, per: user, every: 1d, tools: [pay], max: 1 }]";
  const policy = parsePolicy(`${quotas}\nsessions: { storage: memory }`);
  const { collectors, settled } = await withWebhook({ db: await postgres(context), policy }, 2);
  for (const tenant of ["acme", "globex", "acme", "globex", "acme"]) {
    const call = { tool: "pay", user: { id: "ann" }, tenant, session_id: randomUUID() };
    await Promise.all(collectors.map(({ post }) => post("/v1/guard/tool-call", call)));
  }
  await Promise.all(collectors.map(({ get }) => get("/api/stats")));
  const posts = await settled(2);
  expect(posts.map(({ type, notice }) => [type, notice.quota, notice.tenant]).sort()).toEqual([
    ["quota", "refunds", "acme"],
    ["quota", "refunds", "globex"],
  ]);
});

test("an app's spent budget is told once a session", async () => {
  const { collectors, settled } = await withWebhook();
  await runApp(
    `const { session } = await load("belay-otel");
    const client = new (await load("openai")).default();
    const ask = () => client.chat.completions.create({ model: "gpt-4o", messages: [{ role: "user", content: "Hi" }] });
    for (const id of ["a", "a", "a", "a", "b"]) await session(id, ask).catch(() => {});`,
    {
      policy: "budget: { max_steps: 1 }",
      env: { BELAY_COLLECTOR_URL: collectors[0].url },
      turns: [{ text: "1" }, { text: "2" }],
    },
  );
  expect(await settled(1)).toMatchObject([{ type: "budget", notice: { budget: "1 steps", session_id: "a" } }]);
});

test("a threshold that is reached fires once across collectors, and one that is not stays quiet", async (context) => {
  const db = await postgres(context);
  const at = Date.now() - T0 - 1000;
  const attributes = { "belay.guard.action": "deny" };
  await (await useCollector({ db })).send([
    ...[1, 2].map((trace) => agentSpan("shop", { trace, at, failed: true })),
    chatSpan({ id: 2, parent: 1, at, cost: 3 }),
    chatSpan({ id: 3, parent: 1, at, cost: 0, attributes }),
    ...[3, 4].map((trace) => agentSpan("shop", { trace, attributes })),
  ]);
  const { settled } = await withWebhook({ db, alert: ["vetoes=2/5m", "errors=2/5m", "spend=2.5/1h"] }, 2);
  expect((await settled(2)).map(({ text }) => text.replace(/ http.*/, "")).sort()).toEqual([
    "Belay: $3.00 spent in the last 1h. The threshold is $2.5.",
    "Belay: 2 errors in the last 5m. The threshold is 2.",
  ]);
});

test("a threshold that cannot work is refused at the start", async () => {
  for (const written of ["errors", "cost=1/1h", "errors=0/1h", "errors=1/5s", "spend=1/1M", "spend=1/90d"])
    expect(() => parseThreshold(written)).toThrow("errors=10/5m");
  await expect(useCollector({ alert: ["errors=1/5m"] })).rejects.toThrow("--webhook");
});
