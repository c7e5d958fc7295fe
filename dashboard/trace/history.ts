/** Tells what a model call adds to a conversation from what it repeats, however the agent trims its history. */
import { type Attributes, stringOf } from "../../collector/span.ts";
import type { Turn } from "./turns.ts";

/** A shorter text that another agent has said may as well be the user's own. */
const MIN_RELAYED_CHARS = 20;

/** One agent under one system prompt. A router and the agent that it routes to are both sent the same message. */
interface Reader {
  /** The place of its last answer in words. */
  answered: number;
  /** What followed the last assistant message in its last input, and that message's place. */
  tail: readonly number[];
  anchor: number;
}

const isSystem = ({ role }: Turn): boolean => role === "system" || role === "developer";
const textOf = ({ content }: Attributes): string | undefined => stringOf(content)?.trim();

/** How many of the first items are the last of `before`, short of all. */
function overlap(before: readonly number[], items: readonly number[]): number {
  for (let length = Math.min(before.length, items.length - 1); length > 0; length--) {
    if (before.slice(-length).every((key, place) => key === items[place])) return length;
  }
  return 0;
}

export class History {
  private readonly keys = new Map<string, number>();
  private readonly keyOfPart = new WeakMap<Attributes, number>();
  /** By key, the places in the conversation where a part stands. */
  private readonly places: number[][] = [];
  private readonly readers = new Map<string, Reader>();
  private readonly authors = new Map<string | undefined, string>();
  private length = 0;
  private runStart = 0;

  beginRun(): void {
    this.runStart = this.length;
  }

  /** Answers with the parts of the input that are new. */
  add(agent: string, input: readonly Turn[], output: readonly Turn[]): Turn[] {
    const reader = this.readerOf(agent, input);
    const tailStart = input.findLastIndex(({ role }) => role === "assistant") + 1;
    const isRepeated = (turn: Turn, place: number): boolean => place < tailStart || isSystem(turn);
    const older = this.unseen(agent, input.filter(isRepeated), 0, 0);

    // What follows the last assistant message is new, unless it has been sent since that message and had no answer.
    const lastSaid = input[tailStart - 1]?.parts.at(-1);
    const anchor = (lastSaid && this.places[this.keyOf("assistant", lastSaid)]?.at(-1)) ?? 0;
    const latest = input.filter((turn, place) => !isRepeated(turn, place));
    const tail = latest.flatMap(({ role, parts }) => parts.map((part) => this.keyOf(role, part)));
    const since = Math.max(anchor, reader.answered, this.runStart);
    const kept = anchor === reader.anchor && since > anchor ? overlap(reader.tail, tail) : 0;
    const newer = this.unseen(agent, latest, since, kept);

    const said = output.flatMap(({ parts }) => parts);
    for (const part of said) {
      this.record(this.keyOf("assistant", part));
      this.authors.set(textOf(part), agent);
    }
    if (said.length > 0 && said.every(({ type }) => type !== "tool_call")) reader.answered = this.length;
    Object.assign(reader, { tail, anchor });
    return [...older, ...newer];
  }

  /** Records and returns the parts that do not stand as often after the place `since`. The first `kept` are not new. */
  private unseen(agent: string, turns: readonly Turn[], since: number, kept: number): Turn[] {
    const met = new Map<number, number>();
    let place = 0;
    return turns.flatMap(({ role, parts }) => {
      const fresh = parts.filter((part) => {
        const key = this.keyOf(role, part);
        const times = (met.get(key) ?? 0) + 1;
        const isSeen = (this.places[key]?.at(-times) ?? 0) > since;
        if (place++ < kept && !isSeen) return false;
        met.set(key, times);
        if (!isSeen) this.record(key);
        return !isSeen && !this.isRelayed(agent, part);
      });
      return fresh.length > 0 ? [{ role, parts: fresh }] : [];
    });
  }

  /** In a group, each agent is sent what the others said as the user's. */
  private isRelayed(agent: string, part: Attributes): boolean {
    const text = textOf(part) ?? "";
    return text.length >= MIN_RELAYED_CHARS && (this.authors.get(text) ?? agent) !== agent;
  }

  private readerOf(agent: string, input: readonly Turn[]): Reader {
    const prompt = input.find(isSystem)?.parts.map(textOf).join("");
    // A prompt may tell the time.
    const name = `${agent}\n${prompt?.replace(/\d+/g, "")}`;
    const reader = this.readers.get(name) ?? { answered: 0, tail: [], anchor: 0 };
    this.readers.set(name, reader);
    return reader;
  }

  private record(key: number): void {
    this.places[key]?.push(++this.length);
  }

  private keyOf(role: string, part: Attributes): number {
    let key = this.keyOfPart.get(part);
    if (key !== undefined) return key;
    const name = JSON.stringify([role, part.type, textOf(part) ?? part.content ?? part.id ?? part]);
    key = this.keys.get(name) ?? this.places.push([]) - 1;
    this.keys.set(name, key);
    this.keyOfPart.set(part, key);
    return key;
  }
}
