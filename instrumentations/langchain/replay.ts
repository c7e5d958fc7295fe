/** What a result from the ledger needs to be a LangChain value again. */
import { knownClasses } from "../../core/classes.ts";
import type { Exports } from "../../core/patcher.ts";
import { copyWith } from "./messages.ts";

interface Answer {
  id?: string;
  tool_call_id?: string;
}

interface Command {
  update?: { messages?: unknown };
}

/** LangChain tells messages and commands by their methods, which a restarted process must give back to them. */
export function registerClasses(exports: Exports): void {
  for (const [name, value] of Object.entries(exports)) {
    if (/^([A-Z]\w*Message|Command|Send)$/.test(name) && typeof value === "function") knownClasses.register(value);
  }
}

/** A business key replays under another call id, which the message must answer. Its own id would replace the first. */
export function answering<Message extends object>(message: Message, callId: string | undefined): Message {
  if (callId === undefined || (message as Answer).tool_call_id === callId) return message;
  return copyWith<Answer>(message, { tool_call_id: callId, id: undefined }) as Message;
}

/** The last tool message of a command's update is the one that answers the call. */
export function commandAnswering(result: unknown, callId: string | undefined): unknown {
  const command = result as Command;
  const messages = command.update?.messages;
  if (!Array.isArray(messages)) return result;
  const index = messages.findLastIndex((message: Answer | undefined) => message?.tool_call_id !== undefined);
  if (index < 0) return result;
  return copyWith(command, {
    update: { ...command.update, messages: messages.with(index, answering(messages[index], callId)) },
  });
}
