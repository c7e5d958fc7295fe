/** Each turn sends the whole history again, often as new objects. This lets a session read each part of it once. */
import { hash } from "node:crypto";
import { canonical } from "../../../core/canonical.ts";
import { TextCache } from "../../../core/text-cache.ts";

const MAX_PARTS = 10_000;
const PART_CHARS = 200;
/** A shorter text is its own digest. */
const DIGEST_CHARS = 44;

/** What came of reading a message or a result. */
export interface Noted {
  readonly taints: boolean;
  /** The ids of its trusted parts and of its suspect passages. */
  readonly ids: readonly string[];
}

/** What all sessions share about one content. */
export interface Content {
  readonly digest: string;
  /** The tool and the request under which it gave no orders. */
  plain?: readonly [tool: string, request: string | undefined];
}

export class Contents {
  private readonly texts = new TextCache<Content>((text) => ({
    digest: text.length < DIGEST_CHARS ? JSON.stringify(text) : hash("sha256", text, "base64"),
  }));
  private readonly digestOf = (text: string): string => this.texts.get(text).digest;

  /** An app can change an object between turns, so one is known only by what it spells. */
  of(value: unknown): Content | undefined {
    if (typeof value === "string") return this.texts.get(value);
    try {
      return this.texts.get(`\0${canonical(value, this.digestOf)}`);
    } catch {
      // What is not data is read every time.
      return undefined;
    }
  }

  /** The same for a result as its tool returns it and as a history brings it back. */
  keyOfResult(content: Content, tool: string, callId = "", request = ""): string {
    return `${content.digest} ${this.digestOf(request)} ${callId} ${tool}`;
  }
}

/** The parts of its histories that one session has read. */
export class NotedParts {
  private readonly byKey = new Map<string, Noted>();

  get chars(): number {
    return this.byKey.size * PART_CHARS;
  }

  get(key: string): Noted | undefined {
    return this.byKey.get(key);
  }

  set(key: string, { taints, ids }: Noted): void {
    if (this.byKey.size >= MAX_PARTS) this.byKey.clear();
    this.byKey.set(key, { taints, ids });
  }
}
