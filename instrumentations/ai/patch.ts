import type { Exports, Patcher } from "../../core/patcher.ts";
import type { AgentOperation } from "../../core/pipeline/agent.ts";
import { repeatedTracers } from "../../core/silent-tracer.ts";
import { type EmbeddingModel, traceEmbeddingModel } from "./model.ts";
import { defaultProvider, endingRun, type RunOptions, startRun, traceOptions } from "./options.ts";
import { admitLater } from "./run.ts";

type Generate = (options: RunOptions) => Promise<unknown>;
type Stream = (options: RunOptions) => unknown;
type Embed = (options: { model: string | EmbeddingModel }) => unknown;

interface ToolLoopAgent {
  settings: RunOptions;
  prepareCall(options: unknown): Promise<RunOptions>;
}

type AgentCall = (this: ToolLoopAgent, options: RunOptions) => Promise<unknown>;

function answerOf(result: unknown): unknown {
  const { text, object } = result as { text?: string; object?: unknown };
  return object ?? text;
}

/** A view of the agent for one run. The agent calls the SDK's inner functions, which no export reaches. */
function agentForRun(
  agent: ToolLoopAgent,
  settings: RunOptions,
  prepare: (call: RunOptions) => RunOptions,
): ToolLoopAgent {
  const prepareCall = async (options: unknown): Promise<RunOptions> => prepare(await agent.prepareCall(options));
  return Object.create(agent, { settings: { value: settings }, prepareCall: { value: prepareCall } });
}

function startStream<Result>(run: AgentOperation, start: () => Result): Result {
  try {
    return run.enter(start);
  } catch (error) {
    run.fail(error);
    throw error;
  }
}

function patchToolLoopAgent(sdk: Exports, patcher: Patcher): void {
  patcher.method<AgentCall>(
    "ToolLoopAgent",
    "generate",
    (original) =>
      function generate(options) {
        const run = startRun(this.settings, options?.messages ?? options?.prompt);
        const agent = agentForRun(this, this.settings, (call) => traceOptions(call, run, sdk));
        return run.run(() => original.call(agent, options), answerOf);
      },
  );
  patcher.method<AgentCall>(
    "ToolLoopAgent",
    "stream",
    (original) =>
      async function stream(options) {
        const run = startRun(this.settings, options?.messages ?? options?.prompt);
        // Version 6 takes its callbacks from the prepared call, and version 7 from the settings.
        const prepare = (call: RunOptions): RunOptions => endingRun(traceOptions(call, run, sdk), run);
        const agent = agentForRun(this, endingRun(this.settings, run), prepare);
        try {
          await run.admit();
          return await run.enter(() => original.call(agent, options));
        } catch (error) {
          run.fail(error);
          throw error;
        }
      },
  );
}

export function patchAi(exports: Exports, patcher: Patcher): void {
  const sdk = { gateway: exports.gateway };
  // The SDK's own telemetry, which records prompts by default.
  repeatedTracers.add("ai").add("gen_ai");
  for (const name of ["generateText", "generateObject"]) {
    patcher.function<Generate>(name, (original) => async (options) => {
      const run = startRun(options);
      return run.run(() => original(traceOptions(options, run, sdk)), answerOf);
    });
  }
  const lowMemory = Object.keys(exports).filter((name) => name.endsWith("streamTextLowMemory"));
  for (const name of ["streamText", "streamObject", ...lowMemory]) {
    patcher.function<Stream>(name, (original) => (options) => {
      const run = startRun(options);
      admitLater(run);
      return startStream(run, () => original(endingRun(traceOptions(options, run, sdk), run)));
    });
  }
  for (const name of ["embed", "embedMany"]) {
    patcher.function<Embed>(name, (original) => async (options) => {
      const { model } = options;
      const resolved = typeof model === "string" ? defaultProvider(sdk).embeddingModel(model) : model;
      return original({ ...options, model: traceEmbeddingModel(resolved) });
    });
  }
  // Version 5 has no such class.
  if ("ToolLoopAgent" in exports) patchToolLoopAgent(sdk, patcher);
}
