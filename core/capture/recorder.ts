import { type Message, type Part, parseArguments, type Role, type ToolDefinition } from "../messages.ts";
import { TextCache } from "../text-cache.ts";
import { captureJson, captureText } from "./value.ts";

const LOOKS_LIKE_JSON = /^\s*[[{]/;
const opening = (role: Role): string => `{"role":"${role}","parts":[{"type":"text","content":`;
const TEXT_OPENINGS: Record<Role, string> = {
  system: opening("system"),
  user: opening("user"),
  assistant: opening("assistant"),
  tool: opening("tool"),
};

/** Turns content into attribute values. It exists only while capture is on, which makes it the one gate. */
export class ContentRecorder {
  private readonly maxChars: number;
  private readonly prose: TextCache<string>;
  private readonly payloads: TextCache<string>;

  constructor(maxChars: number) {
    this.maxChars = maxChars;
    this.prose = new TextCache((text) => JSON.stringify(this.text(text)));
    this.payloads = new TextCache((text) => captureJson(parseArguments(text), maxChars));
  }

  text(text: string): string {
    return captureText(text, this.maxChars);
  }

  /** Tool arguments or a result. JSON text is recorded as the value it spells, so that field names are seen. */
  value(value: unknown, isLatest = true): string {
    if (typeof value !== "string") return captureJson(value, this.maxChars);
    return (LOOKS_LIKE_JSON.test(value) ? this.payloads : this.prose).get(value, isLatest);
  }

  /** Tool definitions, which repeat on every call but as new objects. */
  definitions(tools: readonly ToolDefinition[]): string {
    try {
      return this.payloads.get(JSON.stringify(tools));
    } catch {
      // A schema can refer to itself.
      return this.value(tools);
    }
  }

  messages(messages: readonly Message[]): string {
    let json = "[";
    for (let index = 0; index < messages.length; index++) {
      const { role, parts, finish_reason: finish } = messages[index] as Message;
      const isLatest = index === messages.length - 1;
      const only = parts.length === 1 ? parts[0] : undefined;
      // Most messages are one text, and each piece joined to a long history has to be walked again when it is sent.
      if (only?.type === "text" && !finish) {
        json += TEXT_OPENINGS[role] + this.prose.get(only.content, isLatest) + (isLatest ? "}]}" : "}]},");
      } else {
        const ending = finish ? `,"finish_reason":${JSON.stringify(finish)}}` : "}";
        json += `{"role":"${role}","parts":${this.parts(parts, isLatest)}${ending}${isLatest ? "" : ","}`;
      }
    }
    return `${json}]`;
  }

  parts(parts: readonly Part[], isLatest = false): string {
    let json = "";
    for (const part of parts) json += `${json && ","}${this.part(part, isLatest)}`;
    return `[${json}]`;
  }

  private part(part: Part, isLatest: boolean): string {
    switch (part.type) {
      case "text":
      case "reasoning":
        return `{"type":"${part.type}","content":${this.prose.get(part.content, isLatest)}}`;
      case "tool_call":
        return `{"type":"tool_call","id":${JSON.stringify(part.id ?? null)},"name":${JSON.stringify(part.name)},"arguments":${this.value(part.arguments, isLatest)}}`;
      case "tool_call_response":
        return `{"type":"tool_call_response","id":${JSON.stringify(part.id ?? null)},"response":${this.value(part.response, isLatest)}}`;
      case "uri":
        // Signed links carry their credentials in the query.
        return this.value({ ...part, uri: part.uri.replace(/[?#].*/s, "") });
      default:
        return this.value(part);
    }
  }
}
