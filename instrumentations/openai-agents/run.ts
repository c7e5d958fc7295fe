import { AgentOperation } from "../../core/pipeline/agent.ts";
import { recordHandoff } from "../../core/pipeline/handoff.ts";

interface Agent {
  name: string;
  model?: unknown;
}

interface RunState {
  _currentAgent?: Agent;
  _currentStep?: { type: string; output?: unknown };
}

interface RunOptions {
  stream?: boolean;
  conversationId?: string;
  /** Asking a session for its id can create a conversation at the provider, so only an id that it has is read. */
  session?: { sessionId?: unknown };
}

interface RunResult {
  state: RunState;
  completed: Promise<void>;
  cancelled?: boolean;
}

interface Runner {
  config: { groupId?: string };
}

type Run = (this: Runner, agent: Agent, input: unknown, options?: RunOptions) => Promise<RunResult>;
type Emit = (this: Runner, event: string, ...args: unknown[]) => boolean;

/** Read from the state, since `finalOutput` logs a warning for a run that paused. */
function answerOf({ state: { _currentStep: step } }: RunResult): unknown {
  return step?.type === "next_step_final_output" ? step.output : undefined;
}

async function runStreamed(run: AgentOperation, start: () => Promise<RunResult>): Promise<RunResult> {
  try {
    await run.admit();
    const result = await run.enter(start);
    result.completed.then(
      () => (result.cancelled ? run.cutShort("abandoned") : run.end()),
      (error) => run.fail(error),
    );
    return result;
  } catch (error) {
    run.fail(error);
    throw error;
  }
}

/** One run has one span, whichever agents it passes through. */
export function traceRun(original: Run): Run {
  return function runAgent(agent, input, options) {
    const resumed = (input as RunState | undefined)?._currentAgent;
    const { name, model } = resumed ?? agent ?? {};
    const stored = options?.session?.sessionId;
    const run = new AgentOperation({
      name,
      model: typeof model === "string" && model ? model : undefined,
      input: resumed ? undefined : input,
      sessionId: options?.conversationId ?? (typeof stored === "string" ? stored : this.config.groupId),
    });
    const start = (): Promise<RunResult> => original.call(this, agent, input, options);
    return options?.stream ? runStreamed(run, start) : run.run(start, answerOf);
  };
}

export function watchHandoffs(original: Emit): Emit {
  return function emit(event, ...args) {
    if (event === "agent_handoff") {
      const [, from, to] = args as [unknown, Agent, Agent];
      recordHandoff({ from: from.name, to: to.name });
    }
    return original.call(this, event, ...args);
  };
}
