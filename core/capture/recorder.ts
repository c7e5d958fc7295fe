import { type Message, type Part, parseArguments } from "../messages.ts";
import { TextCache } from "../text-cache.ts";
import { captureJson, captureText } from "./value.ts";

const LOOKS_LIKE_JSON = /^\s*[[{]/;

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
  value(value: unknown): string {
    if (typeof value !== "string") return captureJson(value, this.maxChars);
    return LOOKS_LIKE_JSON.test(value) ? this.payloads.get(value) : this.prose.get(value);
  }

  messages(messages: readonly Message[]): string {
    let json = "";
    for (const { role, parts, finish_reason } of messages) {
      const finish = finish_reason ? `,"finish_reason":${JSON.stringify(finish_reason)}` : "";
      json += `${json && ","}{"role":"${role}","parts":${this.parts(parts)}${finish}}`;
    }
    return `[${json}]`;
  }

  parts(parts: readonly Part[]): string {
    let json = "";
    for (const part of parts) json += `${json && ","}${this.part(part)}`;
    return `[${json}]`;
  }

  private part(part: Part): string {
    switch (part.type) {
      case "text":
      case "reasoning":
        return `{"type":"${part.type}","content":${this.prose.get(part.content)}}`;
      case "tool_call":
        return `{"type":"tool_call","id":${JSON.stringify(part.id ?? null)},"name":${JSON.stringify(part.name)},"arguments":${this.value(part.arguments)}}`;
      case "tool_call_response":
        return `{"type":"tool_call_response","id":${JSON.stringify(part.id ?? null)},"response":${this.value(part.response)}}`;
      case "uri":
        // Signed links carry their credentials in the query.
        return this.value({ ...part, uri: part.uri.replace(/[?#].*/s, "") });
      default:
        return this.value(part);
    }
  }
}
