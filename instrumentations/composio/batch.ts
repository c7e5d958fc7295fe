/** One call that carries many, each of which meets the gate under its own name. */
import { parseArguments } from "../../core/messages.ts";
import { ToolOperation } from "../../core/pipeline/tool.ts";
import type { ToolOutcome } from "../../core/pipeline/tool-call.ts";
import { asExecution, type Execution, LAYER, noteFailure, refused, type Send, toolNameOf } from "./execution.ts";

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

interface Batch {
  tools: BatchItem[];
}

/** One call of a batch, on its way through the gate. */
interface Member {
  readonly item: BatchItem;
  readonly call: ToolOperation;
  /** What the service answered for it, and what the caller is to get. */
  received?: BatchEntry;
  entry?: BatchEntry;
}

/** Models often write a list or an object as JSON text, which the service may accept. */
export function batchIn(name: string, args: unknown): Batch | undefined {
  if (name !== "COMPOSIO_MULTI_EXECUTE_TOOL") return undefined;
  const tools = parseArguments((args as { tools?: unknown }).tools);
  if (!Array.isArray(tools) || tools.length === 0) return undefined;
  return { ...(args as object), tools: tools.map(parseArguments) as BatchItem[] };
}

function startMember(item: BatchItem): Member {
  const args = parseArguments(item?.arguments) ?? {};
  return { item, call: new ToolOperation({ name: toolNameOf(item?.tool_slug), arguments: args, layer: LAYER }) };
}

async function conclude(member: Member, outcome: ToolOutcome): Promise<void> {
  const { call, received } = member;
  const result = await call.conclude(outcome).catch(refused);
  const response = asExecution(result);
  const unchanged = outcome.status === "returned" && result === outcome.result;
  member.entry = unchanged ? received : { tool_slug: call.toolName, response, error: response.error ?? undefined };
}

/** Sends calls that have passed the gate in one request, and checks each result. */
async function sendTogether(batch: Batch, members: Member[], send: Send): Promise<Execution> {
  const tools = members.map(({ item, call }) =>
    call.arguments === call.call.arguments ? item : { ...item, arguments: call.arguments },
  );
  let answer: Execution;
  try {
    answer = await send({ ...batch, tools });
  } catch (error) {
    await Promise.allSettled(members.map(({ call }) => call.conclude({ status: "threw", error })));
    throw error;
  }
  const { results } = (answer.data ?? {}) as { results?: unknown };
  const entries: BatchEntry[] = Array.isArray(results) ? results : [];
  const byIndex = new Map(entries.map((entry, position) => [entry?.index ?? position, entry]));
  await Promise.all(
    members.map((member, index) => {
      // An answer with no entry for a call, such as an error for the whole batch, is that call's result.
      const received: BatchEntry = byIndex.get(index) ?? { response: answer };
      member.received = received;
      noteFailure(member.call, received.response ?? received);
      return conclude(member, { status: "returned", result: received.response ?? received });
    }),
  );
  return answer;
}

/** Built anew, since the rest of the service's answer could repeat a result that a guard has changed. */
function answerOf(members: Member[]): Execution {
  const results = members.map(({ entry }, index) => ({ ...entry, index }));
  const failed = results.filter(({ error, response }) => error ?? response?.error).length;
  return {
    data: { results, total_count: results.length, success_count: results.length - failed, error_count: failed },
    error: failed > 0 ? `${failed} out of ${results.length} tools failed` : null,
    log_id: "",
  };
}

/**
 * Calls that pass at once share a request. One that a guard holds goes by itself when it is released, since it may be
 * waiting for a person, or for the result of its twin in this very batch.
 */
export async function sendBatch(batch: Batch, send: Send): Promise<Execution> {
  const members = batch.tools.map(startMember);
  const together: Member[] = [];
  const others: Promise<unknown>[] = [];
  for (const member of members) {
    const admitted = member.call.admit();
    const finish = async (): Promise<unknown> => {
      const stop = await admitted;
      return stop ? conclude(member, stop) : sendTogether(batch, [member], send);
    };
    if (admitted) others.push(finish());
    else together.push(member);
  }
  const [answer] = await Promise.all([together.length > 0 && sendTogether(batch, together, send), ...others]);
  const untouched = others.length === 0 && members.every(({ entry, received }) => entry === received);
  return answer && untouched ? answer : answerOf(members);
}
