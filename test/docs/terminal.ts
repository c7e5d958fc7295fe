/** A reader's terminal: it runs the manual's commands as they are written, but on free ports and a scripted model. */
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect } from "vitest";
import { appFolder } from "../support/app.ts";
import { PACKAGE } from "../support/install-apps.ts";
import { startModel } from "../support/model.ts";
import { cliAlone, start } from "../support/process.ts";
import { startSink } from "../support/sink.ts";

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

export async function openTerminal(turns) {
  const [model, sink, collector, proxy, app] = await Promise.all([
    startModel(turns),
    startSink(),
    ...[1, 2, 3].map(freePort),
  ]);
  const cwd = appFolder("oldest");
  const env = { ...model.env, OTEL_EXPORTER_OTLP_ENDPOINT: sink.url, BELAY_STATE_DIR: join(cwd, ".state") };
  const belay = [process.execPath, ...cliAlone()].join(" ");
  let printed = "";

  const localised = (text) =>
    text
      .replace(/(?<=belay serve)\b/g, " --port 4318")
      .replace(/(?<=belay proxy)\b/g, " --port 4321")
      .replace(/\b(?:4318|4321|3000)\b/g, (port) => ({ 4318: collector, 4321: proxy, 3000: app })[port])
      .replaceAll("https://api.openai.com", model.url)
      .replaceAll("node_modules/belay-otel", PACKAGE);

  async function runCommand(written) {
    const [, name, value] = written.match(/^export (\w+)=(\S+)/) ?? [];
    if (name) {
      env[name] = value;
      return "";
    }
    const command = written
      .replace(/ +# .*/, "")
      .replace(/\bID\b/, () => printed.match(/\b[\da-f]{8}\b/g).at(-1))
      .replaceAll("npx belay", belay)
      .replace(/^node /, `${process.execPath} `);
    const running = start("bash", ["-c", `exec env ${command.replace(/ &$/, "")}`], { cwd, env });
    if (command.endsWith(" &")) return (await running.printed(/http:\/\/\S+/))[0];
    const { code, stdout, stderr } = await running.done;
    expect(code, `${written}\n${stdout}\n${stderr}`).toBe(0);
    printed += stdout;
    return stdout + stderr;
  }

  /** Answers with what the commands printed. A line that is indented goes on from the one above. */
  async function run(script) {
    let output = "";
    for (const command of localised(script)
      .trim()
      .split(/\n(?! )/))
      output += `${await runCommand(command)}\n`;
    return output;
  }

  return { cwd, localised, run };
}
