import type { VetoError } from "../../core/errors.ts";
import { parseArguments } from "../../core/messages.ts";
import { ToolOperation } from "../../core/pipeline/tool.ts";

/** What Composio answers for a tool. A session's answer has no `successful`. */
export interface Execution {
  data?: unknown;
  error?: string | null;
  successful?: boolean;
  log_id?: string;
}

interface BatchItem {
  tool_slug?: unknown;
  arguments?: unknown;
}

interface BatchEntry {
  index?: number;
  tool_slug?: unknown;
  response?: Execution;
  error?: string | null;
}

type Send = (args: unknown) => PromiseLike<Execution>;

const MULTI_EXECUTE = "COMPOSIO_MULTI_EXECUTE_TOOL";
const LAYER = "composio";

/** Composio reports a tool's failure in its answer, and throws nothing. */
class ToolFailure extends Error {
  override readonly name = "ToolFailure";
}

function refused({ message }: VetoError): Execution {
  return { data: {}, error: message, successful: false, log_id: "" };
}

/** The SDK validates an answer's shape, which a guard's replacement need not have. */
function asExecution(result: unknown): Execution {
  const { data } = (result ?? {}) as Execution;
  const fields = typeof data === "object" && data !== null ? (result as Execution) : { data: { result } };
  return { error: null, successful: true, log_id: "", ...fields };
}

function noteFailure(call: ToolOperation, execution: Execution | undefined): void {
  if (execution?.error) call.failure = { error: new ToolFailure(execution.error) };
}

/** Composio's slugs are upper case, and it finds a tool however the model spells one. */
export function toolNameOf(slug: unknown): string {
  return String(slug ?? "").toUpperCase();
}

function startItem(item: BatchItem | null): ToolOperation {
  const args = parseArguments(item?.arguments) ?? {};
  return new ToolOperation({ name: toolNameOf(item?.tool_slug), arguments: args, layer: LAYER });
}

async function concludeItem(
  call: ToolOperation,
  outcome: Parameters<ToolOperation["conclude"]>[0],
  entry?: BatchEntry,
): Promise<BatchEntry> {
  noteFailure(call, entry?.response ?? entry);
  const result = await call.conclude(outcome).catch(refused);
  if (entry && result === (entry.response ?? entry)) return entry;
  const response = asExecution(result);
  return { tool_slug: call.toolName, response, ...(response.error ? { error: response.error } : {}) };
}

/** One call that carries many. Each meets the gate under its own name, and those that pass still go in one request. */
async function sendBatch(batch: { tools: BatchItem[] }, send: Send): Promise<Execution> {
  const calls = batch.tools.map(startItem);
  const stops = await Promise.all(calls.map((call) => call.admit()));
  const passed = calls.filter((_, index) => !stops[index]);
  const tools = batch.tools.flatMap((item, index) => {
    const { arguments: args, call } = calls[index] as ToolOperation;
    return stops[index] ? [] : [args === call.arguments ? item : { ...item, arguments: args }];
  });

  let answer: Execution = { data: {}, error: null, log_id: "" };
  try {
    if (tools.length > 0) answer = await send({ ...batch, tools });
  } catch (error) {
    await Promise.allSettled(calls.map((call, index) => call.conclude(stops[index] ?? { status: "threw", error })));
    throw error;
  }

  const { results } = (answer.data ?? {}) as { results?: unknown };
  const entries: BatchEntry[] = Array.isArray(results) ? results : [];
  // A large answer comes back as one summary, which is then the result of each call.
  const whole: BatchEntry = { response: answer };
  const given = calls.map((call) => (passed.includes(call) ? (entries[passed.indexOf(call)] ?? whole) : undefined));
  const checked = await Promise.all(
    calls.map((call, index) => {
      const entry = given[index];
      return concludeItem(call, stops[index] ?? { status: "returned", result: entry?.response ?? entry }, entry);
    }),
  );
  if (checked.every((entry, index) => entry === given[index])) return answer;

  // The rest of the answer could repeat a result that a guard has changed, so it is built anew.
  const failed = checked.filter(({ error }) => error).length;
  const counts = { total_count: calls.length, success_count: calls.length - failed, error_count: failed };
  return {
    data: { results: checked.map((entry, index) => ({ ...entry, index })), ...counts },
    error: failed > 0 ? `${failed} out of ${calls.length} tools failed` : null,
    log_id: answer.log_id,
  };
}

function isBatch(name: string, args: unknown): args is { tools: BatchItem[] } {
  const { tools } = args as { tools?: unknown };
  return name === MULTI_EXECUTE && Array.isArray(tools) && tools.length > 0;
}

/** Gates one remote tool. A refusal comes back as a failed call, which is how Composio reports any other. */
export async function gateExecution(
  name: string,
  given: unknown,
  signal: AbortSignal | undefined,
  send: Send,
): Promise<Execution> {
  const args = given ?? {};
  const call = new ToolOperation({ name, arguments: args, signal, layer: LAYER });
  let answer: Execution | undefined;
  const result = await call.run(async (judged) => {
    answer = await (isBatch(name, judged) ? sendBatch(judged, send) : send(judged === args ? given : judged));
    noteFailure(call, answer);
    return answer;
  }, refused);
  return answer && result === answer ? answer : asExecution(result);
}
