import { expect, test } from "vitest";
import { tempFolder } from "../../test/support/temp.ts";
import { checkLaunch } from "./launch.ts";

test.each([
  ["bun src/index.ts", {}, true],
  ['NODE_OPTIONS="--import belay-otel/register" bun run app.js', {}, true],
  ["deno run -A main.ts", {}, true],
  ["bun --preload belay-otel/register app.js", {}, false],
  ["bun app.js", { "bunfig.toml": 'preload = ["belay-otel/register"]' }, false],
  ["deno run -A --preload npm:belay-otel/register main.ts", {}, false],
  ["bun app.js", { "bunfig.toml": '[test]\npreload = ["belay-otel/register"]' }, true],
  ["bun app.js", { "bunfig.toml": '# preload = ["belay-otel/register"]' }, true],
  ["bun app.js", { "app.js": 'import "belay-otel/register";' }, false],
  ["NODE_OPTIONS=--import=belay-otel/register bun app.js", {}, true],
  ["bun --bun next start", {}, true],
  [undefined, { "bun.lock": "" }, true],
  [undefined, { "deno.json": '{ "tasks": { "start": "deno run -A main.ts" } }' }, true],
  ["node app.js", { "bun.lock": "" }, false],
  ["deno serve -A --preload npm:belay-otel/register main.ts", {}, true],
  ["bun run build && node app.js", {}, false],
])("the start script %s with %o misses the preload: %s", (start, files, misses) => {
  const folder = tempFolder({ "package.json": JSON.stringify({ scripts: { start } }), ...files });
  expect(checkLaunch(folder).problem !== undefined).toBe(misses);
});
