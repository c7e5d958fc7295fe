import { cpSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/install-apps.ts";
import { startModel } from "../support/model.ts";
import { start, startServe } from "../support/process.ts";
import { tempFolder, writeFiles } from "../support/temp.ts";

const APPS = {
  "openai.mjs": `import OpenAI from "openai"; await new OpenAI().chat.completions.create({ model: "gpt-4o-mini", messages: [] });`,
  "ai.cjs": `require("ai").generateText({ model: require("@ai-sdk/openai").openai("gpt-4o-mini"), prompt: "Hi" });`,
  "types.mts": `import { tool } from "belay-otel"; export const length: Promise<number> = tool("t", (args: string) => args.length)("a");`,
  "package.json": "{}",
};

async function succeed(cwd, command, args, env) {
  const result = await start(command, args, { cwd, env }).done;
  expect(result).toMatchObject({ code: 0 });
  return result.stdout;
}

/** A repository holding the files that a clone of this one would, so that no build here is disturbed. */
async function freshClone() {
  const clone = tempFolder();
  const files = await succeed(ROOT, "git", ["ls-files", "-z"]);
  for (const file of files.split("\0").filter(Boolean)) cpSync(join(ROOT, file), join(clone, file));
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
  for (const args of [
    ["init", "-q"],
    ["add", "."],
    [...identity, "commit", "-qm", "test"],
  ])
    await succeed(clone, "git", args);
  return clone;
}

const SOURCES = {
  async "npm pack"(clone) {
    await succeed(clone, "npm", ["ci"]);
    return join(clone, (await succeed(clone, "npm", ["pack", "--silent"])).trim().split("\n").at(-1));
  },
  "a git URL": (clone) => `git+file://${clone}`,
};

const PNPM = ["--yes", "pnpm@12.31.0", "add"];

const INSTALLERS = {
  npm: (cwd, packages) => succeed(cwd, "npm", ["install", ...packages]),
  async pnpm(cwd, packages) {
    if (packages[0].startsWith("git+")) {
      const { stderr, stdout } = await start("npx", [...PNPM, packages[0]], { cwd }).done;
      const [allowed] = (stdout + stderr).match(/"belay-otel@git\S+": true/);
      writeFiles(cwd, { "pnpm-workspace.yaml": `allowBuilds:\n  ${allowed}\n` });
    }
    await succeed(cwd, "npx", [...PNPM, ...packages]);
  },
};

test.each(Object.keys(INSTALLERS).flatMap((installer) => Object.keys(SOURCES).map((source) => [installer, source])))(
  "installed by %s from %s, one flag traces apps and the demo runs",
  { timeout: 600_000 },
  async (installer, source) => {
    const cwd = tempFolder(APPS);
    const frameworks = ["openai@6.49.0", "ai@6.0.347", "@ai-sdk/openai@3.0.141", "zod@4.6.7", "@types/node@20"];
    await INSTALLERS[installer](cwd, [await SOURCES[source](await freshClone()), ...frameworks]);
    mkdirSync(join(cwd, "state"));
    const collector = await startServe(join(cwd, "state"), {
      cli: join(cwd, "node_modules", "belay-otel", "dist", "cli.js"),
    });
    const model = await startModel([{ text: "Hello." }]);
    const env = { ...model.env, OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, BELAY_STATE_DIR: join(cwd, "state") };
    for (const app of ["openai.mjs", "ai.cjs"])
      await succeed(cwd, process.execPath, ["--import", "belay-otel/register", app], env);
    expect(await collector.get("/api/stats")).toMatchObject({
      traces: 2,
      spans: 3,
      input_tokens: 200,
      output_tokens: 40,
    });

    const tsc = join(ROOT, "node_modules", ".bin", "tsc");
    await succeed(cwd, tsc, ["--noEmit", "--strict", "--types", "node", "--module", "nodenext", "types.mts"]);
    const demo = await succeed(cwd, "npx", ["belay", "demo"], collector.env);
    expect(demo).toMatch(/Installing .*ai@[\s\S]*scripted[\s\S]*execute_tool send_payment.*VETOED/);
    expect(demo).not.toContain("PAID");
    expect(await succeed(cwd, "npx", ["belay", "demo"], collector.env)).not.toContain("Installing");
  },
);
