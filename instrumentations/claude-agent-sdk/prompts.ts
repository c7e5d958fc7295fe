import { type MessageParam, textIn } from "../../formats/anthropic/messages.ts";
import type { Prompt, UserMessage } from "./types.ts";

/** What the app has sent as the user. The prompt hook also fires for the SDK's own notices, which must not vouch. */
export class Prompts {
  private waiting: string[] = [];

  note(prompt: Prompt): Prompt {
    if (typeof prompt !== "string") return this.noteEach(prompt);
    this.waiting.push(prompt);
    return prompt;
  }

  async *noteEach(stream: AsyncIterable<UserMessage>): AsyncIterable<UserMessage> {
    for await (const item of stream) {
      this.noteMessage(item);
      yield item;
    }
  }

  noteMessage({ message, isSynthetic, origin }: UserMessage): void {
    const content = message?.content ?? [];
    if (!isSynthetic && (origin?.kind ?? "human") === "human")
      this.waiting.push(...(typeof content === "string" ? [content] : content.map((block) => textIn([block]))));
  }

  /** The user's own words in a submitted prompt, as a history. */
  take(submitted: string): MessageParam[] {
    const own = this.waiting.filter((text) => submitted.includes(text.trim()));
    this.waiting = this.waiting.filter((text) => !own.includes(text));
    const content = own.filter(Boolean).join("\n");
    return content ? [{ role: "user", content }] : [];
  }
}
