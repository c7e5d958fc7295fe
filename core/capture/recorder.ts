import { type Message, type Part, parseArguments, type Role, type ToolDefinition } from "../messages.ts";
import { TextCache } from "../text-cache.ts";
import { JoinedText, type SharedText, sharedText } from "./joined-text.ts";
import { captureJson, captureText, quoted } from "./value.ts";

const LOOKS_LIKE_JSON = /^\s*[[{]/;

/** Turns content into attribute values. It exists only while capture is on, which makes it the one gate. */
export class ContentRecorder {
  private readonly maxChars: number;
  private readonly prose: TextCache<SharedText>;
  private readonly payloads: TextCache<SharedText>;

  constructor(maxChars: number) {
    this.maxChars = maxChars;
    this.prose = new TextCache((text) => sharedText(quoted(captureText(text, maxChars))));
    this.payloads = new TextCache((text) => sharedText(captureJson(parseArguments(text), maxChars)));
  }

  text(text: string): string {
    return captureText(text, this.maxChars);
  }

  /** Tool arguments or a result. JSON text is recorded as the value it spells, so that field names are seen. */
  value(value: unknown): string {
    return this.shared(value, true).text;
  }

  /** Tool definitions, which repeat on every call but as new objects. */
  definitions(tools: readonly ToolDefinition[]): JoinedText | string {
    try {
      const json = new JoinedText();
      json.addShared(this.payloads.get(JSON.stringify(tools)));
      return json.value;
    } catch {
      // A schema can refer to itself.
      return this.value(tools);
    }
  }

  messages(messages: readonly Message[]): JoinedText | string {
    const json = new JoinedText();
    let joint = FIRST;
    for (let index = 0; index < messages.length; index++) {
      const { role, parts, finish_reason: finish } = messages[index] as Message;
      const isLatest = index === messages.length - 1;
      const only = parts[0];
      if (parts.length === 1 && only?.type === "text") {
        json.add(joint.toText[role]);
        json.addShared(this.prose.get(only.content, isLatest));
        joint = AFTER_TEXT;
      } else {
        json.add(joint.toParts[role]);
        this.addParts(json, parts, isLatest);
        joint = AFTER_PARTS;
      }
      if (finish) {
        json.add(`${joint.closing},"finish_reason":${quoted(finish)}`);
        joint = AFTER_FIELD;
      }
    }
    json.add(joint === FIRST ? "[]" : `${joint.closing}}]`);
    return json.value;
  }

  parts(parts: readonly Part[]): JoinedText | string {
    const json = new JoinedText();
    json.add("[");
    this.addParts(json, parts, false);
    json.add("]");
    return json.value;
  }

  /** A history brings a result back on every turn, often as a new object around the same texts. */
  private readonly quoteLong = (text: string): string => this.prose.get(text).text;

  private shared(value: unknown, isLatest: boolean): SharedText {
    if (typeof value !== "string") return sharedText(captureJson(value, this.maxChars, undefined, this.quoteLong));
    return (LOOKS_LIKE_JSON.test(value) ? this.payloads : this.prose).get(value, isLatest);
  }

  private addParts(json: JoinedText, parts: readonly Part[], isLatest: boolean): void {
    for (let index = 0; index < parts.length; index++) {
      const part = parts[index] as Part;
      if (index > 0) json.add(",");
      if (part.type === "text" || part.type === "reasoning") {
        json.add(`{"type":"${part.type}","content":`);
        json.addShared(this.prose.get(part.content, isLatest));
      } else if (part.type === "tool_call") {
        json.add(`{"type":"tool_call","id":${quoted(part.id)},"name":${quoted(part.name)},"arguments":`);
        json.addShared(this.shared(part.arguments, isLatest));
      } else if (part.type === "tool_call_response") {
        json.add(`{"type":"tool_call_response","id":${quoted(part.id)},"response":`);
        json.addShared(this.shared(part.response, isLatest));
      } else {
        // Signed links carry their credentials in the query.
        json.add(this.value(part.type === "uri" ? { ...part, uri: part.uri.replace(/[?#].*/s, "") } : part));
        continue;
      }
      json.add("}");
    }
  }
}

/** What stands between one message's content and the next one's, made ahead, since a history has hundreds. */
interface Joint {
  /** Ends the message's list of parts. */
  readonly closing: string;
  readonly toText: Record<Role, string>;
  readonly toParts: Record<Role, string>;
}

function jointOf(closing: string, between: string): Joint {
  const byRole = (opening: string): Record<Role, string> => {
    // `join` makes one flat string, where `+` would make a tree to walk at each use.
    const to = (role: Role): string => [closing, between, '{"role":"', role, '","parts":[', opening].join("");
    return { system: to("system"), user: to("user"), assistant: to("assistant"), tool: to("tool") };
  };
  return { closing, toText: byRole('{"type":"text","content":'), toParts: byRole("") };
}

const FIRST = jointOf("", "[");
const AFTER_TEXT = jointOf("}]", "},");
const AFTER_PARTS = jointOf("]", "},");
const AFTER_FIELD = jointOf("", "},");
