import { execFile, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { buildSync } from "esbuild";
import { decodeProtobuf } from "../../../collector/ingest/otlp-protobuf.ts";
import { PRELOAD } from "../../support/app.ts";
import { CACHE, installLocked, PACKAGE } from "../../support/install-apps.ts";
import { tempFolder, writeFiles } from "../../support/temp.ts";
import { bun, deno, installRuntimes, MODULES, QUIET } from "../runtimes/programs.ts";

const INSTALLED = join(CACHE, "claude-agent-sdk-0.3.358");
const IN_NAMESPACE = ["-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];
const PATH = "/usr/sbin:/usr/bin:/sbin:/bin";

export const canIsolate = spawnSync("unshare", [...IN_NAMESPACE, "true"], { env: { PATH } }).status === 0;

const HEADER = `
  import { createSdkMcpServer, query, startup, tool } from "@anthropic-ai/claude-agent-sdk";
  import { z } from "zod";
  const defaults = { model: "claude-sonnet-4-5", permissionMode: "default", allowedTools: ["Bash", "Read", "Write", "Agent", "mcp__bank"] };
  async function print(messages) {
    let last;
    try {
      for await (last of messages) console.log(last.type, last.subtype ?? "", last.result ?? last.message?.content?.[0]?.type ?? "");
    } catch (error) {
      console.log("THREW", error.name, error.message);
    }
    return last;
  }
  const ask = (prompt, options) => print(query({ prompt, options: { ...defaults, ...options } }));`;

/** A folder in which the SDK and the built checkout resolve. */
export function sdkFolder(files) {
  installLocked(import.meta.dirname, INSTALLED);
  const outer = tempFolder();
  const folder = join(outer, "app");
  for (const name of ["app", "home", "node_modules"]) mkdirSync(join(outer, name));
  symlinkSync(PACKAGE, join(outer, "node_modules", "belay-otel"));
  symlinkSync(join(INSTALLED, "node_modules"), join(folder, "node_modules"));
  writeFiles(folder, files);
  return folder;
}

const REGISTER = join(PACKAGE, "dist", "register.js");

/** Each prepares the app's folder, and gives the command. No patch reaches the SDK in any of them. */
export const UNPATCHED = {
  "in a bundle"(folder) {
    // The SDK looks for its binary from the place of its own file.
    const define = { "import.meta.url": JSON.stringify(`file://${INSTALLED}/app.mjs`) };
    const output = { outfile: join(folder, "bundle.mjs"), format: "esm", platform: "node", external: ["belay-otel"] };
    buildSync({ entryPoints: [join(folder, "app.mjs")], bundle: true, minify: true, define, ...output });
    return [process.execPath, ...PRELOAD, "bundle.mjs"];
  },
  "under Bun"() {
    installRuntimes();
    return [...bun(), "--preload", REGISTER, "app.mjs"];
  },
  "under Deno"(folder) {
    installRuntimes();
    writeFiles(folder, { "package.json": '{ "dependencies": { "@anthropic-ai/claude-agent-sdk": "*", "zod": "*" } }' });
    return [...deno(), "--preload", REGISTER, "app.mjs"];
  },
  "under Jest"(folder) {
    installRuntimes();
    writeFiles(folder, {
      "jest.config.json": JSON.stringify({
        setupFiles: [REGISTER.replace(/js$/, "cjs")],
        transform: {},
        watchman: false,
      }),
      "app.test.js": 'test("app", () => (globalThis.console = require("node:console"), import("./app.mjs")), 60000);',
    });
    return [process.execPath, "--experimental-vm-modules", join(MODULES, "jest/bin/jest.js"), "--runInBand"];
  },
};

/** Runs an app on the real SDK, with only loopback to reach and nothing of the caller's environment. */
export async function runSdk(source, { turns = [], subagentTurns = [], policy, files, preload = true, args, way }) {
  const folder = sdkFolder({
    "app.mjs": HEADER + source,
    ...(policy && { "belay.yaml": policy }),
    ...files,
  });
  const command = UNPATCHED[way]?.(folder) ?? [process.execPath, ...(args ?? [...(preload ? PRELOAD : []), "app.mjs"])];
  writeFiles(folder, { "script.json": JSON.stringify({ turns, subagentTurns, command }) });
  const home = join(folder, "..", "home");
  const env = {
    ...QUIET,
    PATH,
    HOME: home,
    TMPDIR: home,
    CLAUDE_CONFIG_DIR: join(home, "config"),
    ANTHROPIC_API_KEY: "made-up",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_AUTOUPDATER: "1",
    DISABLE_TELEMETRY: "1",
    DISABLE_ERROR_REPORTING: "1",
    BELAY_STATE_DIR: join(home, "state"),
    BELAY_EXIT_TIMEOUT_MS: "50000",
  };
  const host = [process.execPath, join(import.meta.dirname, "host.mjs")];
  const options = { cwd: folder, env, maxBuffer: 2 ** 26 };
  const seen = JSON.parse((await promisify(execFile)("unshare", [...IN_NAMESPACE, ...host], options)).stdout);
  const spans = seen.exports.flatMap((body) => [...decodeProtobuf(Buffer.from(body, "base64"))]);
  const blocks = seen.requests.flatMap(({ messages }) => messages.flatMap(({ content }) => content));
  return {
    ...seen,
    spans,
    named: (prefix) => spans.filter(({ name }) => name.startsWith(prefix)),
    call: (id) => spans.find(({ attributes }) => attributes["gen_ai.tool.call.id"] === id),
    /** What the model read for a call. */
    resultOf: (id) => JSON.stringify(blocks.find((block) => block.tool_use_id === id)?.content),
    has: (file) => existsSync(join(folder, file)),
  };
}
