/** What stands around the user's latest message and gives it its sense: the app's instructions, and the agent's offer. */
import { type Message, textOf } from "../../../core/messages.ts";
import { agentOf } from "../../../core/pipeline/agent.ts";
import type { ModelOperation } from "../../../core/pipeline/model.ts";
import type { Operation } from "../../../core/pipeline/operation.ts";
import type { ToolOperation } from "../../../core/pipeline/tool.ts";
import { requestOf } from "../detector/conversation.ts";
import { handsOverWork, type Intent, intentOf, isConsent } from "./intent.ts";
import { Passage } from "./passage.ts";

export interface Brief {
  /** The user's latest message. */
  readonly request: string;
  readonly intent: Intent;
  /** Set where the message only agrees: what the agent had just said, as far as Belay saw it. */
  readonly proposal: Passage | undefined;
}

const prompts = new WeakMap<Operation, { system: string | undefined; messages: readonly Message[] }>();

export function notePrompt(call: ModelOperation): void {
  const prompt = { system: call.request.system, messages: call.messages };
  prompts.set(call.outermost, prompt);
  const run = agentOf(call);
  if (run && call.request.operation !== "embeddings") prompts.set(run, prompt);
}

/** Absent where Belay does not see the user. */
export function briefOf(call: ToolOperation): Brief | undefined {
  const request = requestOf(call);
  if (request === undefined) return undefined;
  const asker = call.call.askedBy?.deref() ?? agentOf(call);
  const { system = "", messages = [] } = (asker && prompts.get(asker)) ?? {};
  const intent = intentOf(request);
  const isHandedOver =
    intent.onlyStarts && [system, ...messages.filter(({ role }) => role === "system").map(textOf)].some(handsOverWork);
  const before = messages[messages.findLastIndex((each) => each.role === "user" && textOf(each)) - 1];
  const said = before?.role === "assistant" ? textOf(before) : undefined;
  return {
    request,
    intent: isHandedOver ? { ...intent, delegates: true } : intent,
    proposal: isConsent(request, said) ? new Passage(said ?? "") : undefined,
  };
}
