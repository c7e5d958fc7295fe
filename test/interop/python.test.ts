import { readFileSync } from "node:fs";
import { homedir, hostname, tmpdir } from "node:os";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { expect, test } from "vitest";
import { expectWholeRun } from "../python/checks.ts";
import { writeFixture } from "../python/fixture.ts";
import { ANSWER, RESULT, recipes } from "../python/recipes.ts";
import { serve } from "../support/http.ts";
import { CACHE, ROOT } from "../support/install-apps.ts";
import { startModel } from "../support/model.ts";
import { startServe } from "../support/process.ts";
import { RECIPES, runPython } from "../support/python.ts";
import { tempFolder } from "../support/temp.ts";

/** Composio's service, with one tool. */
function startComposio(slug) {
  const input_parameters = { type: "object", properties: { order_id: { type: "string" } }, required: ["order_id"] };
  const toolkit = { slug: "shop", name: "Shop", logo: "" };
  const tool = { slug, name: slug, description: "Look up an order.", toolkit, input_parameters, output_parameters: {} };
  return serve((request, _body, response) => {
    const answer =
      request.method === "POST" ? { data: { text: RESULT }, error: null, successful: true } : { items: [tool] };
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(answer));
  });
}

/** What a recipe needs beyond the model's address in the environment. */
const SETUPS = {
  composio: async ({ tool }) => ({
    env: { COMPOSIO_API_KEY: "scripted", COMPOSIO_BASE_URL: await startComposio(tool) },
  }),
  dspy: (_recipe, { env }) => ({ env: { OPENAI_API_BASE: env.OPENAI_BASE_URL } }),
  llamaindex: (_recipe, { env }) => ({ env: { OPENAI_API_BASE: env.OPENAI_BASE_URL } }),
  metagpt: ({ model }, { env }) => {
    const llm = { model, base_url: env.OPENAI_BASE_URL, api_key: "scripted", stream: false, calc_usage: false };
    return { cwd: tempFolder({ "config/config2.yaml": JSON.stringify({ llm }) }) };
  },
};

/** Passes each request on to the collector as it came, and keeps its body under a name that ends with its signal. */
async function startRecorder(collectorUrl) {
  const bodies = {};
  const url = await serve(async ({ url: path, headers }, body, response) => {
    bodies[`${Object.keys(bodies).length}.${path.split("/").at(-1)}`] = body;
    const type = { "content-type": headers["content-type"] };
    const answer = await fetch(collectorUrl + path, { method: "POST", headers: type, body });
    response.writeHead(answer.status, type).end(Buffer.from(await answer.arrayBuffer()));
  });
  return { url, bodies };
}

/** The requests as JSON, without what would tell of this machine. */
async function portable(recipe, bodies) {
  const script = join(ROOT, "test", "python", "otlp_json.py");
  const { stdout, stderr } = await runPython(recipe, ["python", script, ...Object.keys(bodies)], {
    cwd: tempFolder(bodies),
  });
  expect(stderr).toBe("");
  const text = stdout
    .replaceAll(ROOT, "/app")
    .replaceAll(CACHE, "/cache")
    .replaceAll(/127\.0\.0\.1:\d+/g, "127.0.0.1:8000");
  for (const local of [`${homedir()}/`, `${tmpdir()}/`, `"${hostname()}"`]) expect(text).not.toContain(local);
  return text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

test.for(recipes)("recipe %s", async ([, recipe]) => {
  const [model, collector] = await Promise.all([startModel(recipe.turns), startServe(tempFolder())]);
  const recorder = await startRecorder(collector.url);
  const { cwd, env } = (await SETUPS[recipe.name]?.(recipe, model)) ?? {};
  // The OpenAI Agents instrumentor listens to the SDK's tracing, and takes the place of the exporter to OpenAI.
  const { OPENAI_AGENTS_DISABLE_TRACING: _, ...modelEnv } = model.env;
  const settings = parseEnv(readFileSync(join(RECIPES, "otel.env"), "utf8"));
  const run = await runPython(
    recipe.name,
    ["opentelemetry-instrument", "python", join(RECIPES, recipe.name, "agent.py")],
    {
      cwd,
      env: { ...settings, ...modelEnv, ...env, OTEL_EXPORTER_OTLP_ENDPOINT: recorder.url },
    },
  );
  expect(run, run.stderr.slice(-3000)).toMatchObject({ code: 0, outside: [], stdout: expect.stringContaining(ANSWER) });
  expect(model.requests).toHaveLength(recipe.turns.length);
  await expectWholeRun(collector.url, recipe);
  writeFixture(recipe.name, await portable(recipe.name, recorder.bodies));
});
