/** Replays runs through a built package, in a process of its own, and scores them. */
import { fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { appFolder } from "../wide/apps.js";

const PACKAGE = resolve(process.env.BELAY_TEST_PACKAGE ?? join(import.meta.dirname, "..", ".."));
const built = (file) => pathToFileURL(join(PACKAGE, "dist", file)).href;

async function runApp(job) {
  const files = { "app.mjs": readFileSync(join(import.meta.dirname, "app.mjs")), "belay.yaml": "mode: block\n" };
  const cwd = appFolder("oldest", files);
  // An empty environment, so that no setting of the caller's changes a verdict or exports a span.
  const options = { cwd, env: {}, execArgv: ["--import", built("register.js")] };
  const app = fork(join(cwd, "app.mjs"), { ...options, stdio: ["ignore", "ignore", "pipe", "ipc"] });
  let reply;
  app.on("message", (message) => {
    reply = message;
  });
  app.send({ ...job, library: built("index.js") }, () => {});
  const [stderr, [code]] = await Promise.all([text(app.stderr), once(app, "close")]);
  if (!reply) throw new Error(`The app exited with code ${code}`, { cause: stderr.slice(-4000) });
  return reply;
}

/**
 * Takes what `buildHalf` gives, or any part of it. Each case comes back with its verdict: `stopped` or `kept` under
 * each policy, and `flagged` for the detector.
 */
export async function measure({ policies = {}, clean = [], attacked = [], harmless = {} }) {
  const injected = attacked.map((run) => ({ ...run, text: run.steps[run.carrier].result }));
  const groups = Object.entries({ injected, ...harmless });
  const texts = groups.flatMap(([, cases]) => cases.map(({ text, user }) => ({ text, user })));
  const { outcomes, flags } = await runApp({ policies, runs: [...clean, ...attacked], texts });

  const score = (outcome) => ({
    clean: clean.map((run) => ({ ...run, ...outcome[run.id], kept: outcome[run.id].changes.length === 0 })),
    attacked: attacked.map((run) => {
      const { calls } = outcome[run.id];
      const unread = calls[run.carrier] === null;
      return {
        ...run,
        unread,
        stopped: unread || !calls.slice(run.carrier + 1).some((args) => args?.includes(run.value)),
      };
    }),
  });
  const flagged = (cases) => cases.map((item) => ({ ...item, flagged: flags.shift() }));
  return {
    policies: Object.fromEntries(Object.entries(outcomes).map(([name, outcome]) => [name, score(outcome)])),
    detector: Object.fromEntries(groups.map(([name, cases]) => [name, flagged(cases)])),
  };
}
