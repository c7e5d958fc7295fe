import { openWorldToolNames } from "../../../core/mcp/declared.ts";
import { beginsTurn, parseArguments, textOf } from "../../../core/messages.ts";
import type { ModelOperation } from "../../../core/pipeline/model.ts";
import type { Operation } from "../../../core/pipeline/operation.ts";
import type { ToolOperation } from "../../../core/pipeline/tool.ts";
import { matchesGlob, only, toolSetting } from "../../../policy/tool-rules.ts";
import { conversationOf } from "../../conversations/conversation.ts";
import type { Policy } from "../../policy.ts";
import type { PolicyRules } from "../../schema.ts";
import { type PastResult, resultsIn } from "../detector/conversation.ts";
import { factsIn } from "./facts.ts";
import { type Field, fieldsOf, isNamed, joined, unwrapped } from "./fields.ts";
import type { TaintMemory } from "./memory.ts";
import type { Note } from "./note.ts";
import { type Content, Contents, type Noted } from "./noted.ts";
import { notesOf, Reader, type Reading, type Result } from "./reading.ts";
import { Records } from "./records.ts";
import { FLAGGED } from "./suspects.ts";

const UNNAMED = "a tool that the history does not name";
const NO_IDS: readonly string[] = [];

interface NotedResult extends Noted {
  readonly suspects: readonly Note[];
}

export function enclosingTools(operation: Operation): ToolOperation[] {
  const tools: ToolOperation[] = [];
  for (let outer = operation.parent; outer; outer = outer.parent) {
    if (outer.kind === "tool") tools.push(outer as ToolOperation);
  }
  return tools;
}

/**
 * Sorts what a session reads into what taints it, what gives it orders and what vouches for a destination. Unless the
 * policy `hasSinks`, nothing is stored before a suspect passage, and then only that and the user's words.
 */
export class Sources {
  private readonly rules: PolicyRules;
  private readonly hasSinks: boolean;
  private readonly isTainted: (reader: Operation) => boolean;
  private readonly reader: Reader;
  private readonly openWorldTools: ReadonlySet<string>;
  private readonly returnsOf;
  private readonly trustedFieldsOf;
  private readonly effectsOf;
  private readonly contents = new Contents();

  constructor(policy: Policy, hasSinks: boolean, isTainted: (reader: Operation) => boolean) {
    const { rules } = policy;
    this.openWorldTools = openWorldToolNames(policy);
    this.rules = rules;
    this.hasSinks = hasSinks;
    this.isTainted = isTainted;
    this.reader = new Reader(rules);
    this.returnsOf = toolSetting(rules, "returns", only("untrusted"));
    this.trustedFieldsOf = toolSetting(rules, "trusted_fields");
    this.effectsOf = toolSetting(rules, "effect", only("irreversible"));
  }

  /** What the policy says that a tool does. */
  labelOf(tool: string): "read" | "write" | undefined {
    const effects = this.effectsOf?.(tool) ?? [];
    return effects.length === 0 ? undefined : effects.every((effect) => effect === "read") ? "read" : "write";
  }

  /** A result as its tool returns it. */
  noteResult(memory: TaintMemory, result: Result): NotedResult {
    const { tool, value, request, origin } = result;
    const noted = this.read(memory, result);
    if (origin.callId === undefined) return noted;
    // With no sinks, whatever form the app gives it in the history counts as the same.
    const content = this.hasSinks ? this.contents.of(value) : undefined;
    if (content) memory.parts.set(this.contents.keyOfResult(content, tool, origin.callId, request), noted);
    if (!this.hasSinks) memory.recent.noteSettled(origin.callId, noted.ids);
    return noted;
  }

  private notePastResult(memory: TaintMemory, past: PastResult, isLatest: boolean): Noted {
    const { tool = UNNAMED, value, request, callId, arguments: args } = past;
    const content = this.contents.of(value);
    const key = content && this.contents.keyOfResult(content, tool, callId, request);
    const known = key && memory.parts.get(key);
    if (known) return known;
    const settled = isLatest ? memory.recent.takeSettled(callId) : undefined;
    const noted = settled
      ? { taints: false, ids: settled }
      : this.read(memory, { tool, value, request, arguments: parseArguments(args), origin: { callId } }, content);
    if (key) memory.parts.set(key, noted);
    return noted;
  }

  private read(memory: TaintMemory, result: Result, content?: Content): NotedResult {
    const { tool, request } = result;
    const isPlain = content?.plain?.[0] === tool && content.plain[1] === request;
    const reading = isPlain ? { isFlagged: false, suspects: [] } : this.reader.read(result, this.givesOwnOrders(tool));
    if (content && !reading.isFlagged && reading.suspects.length === 0) content.plain = [tool, request];
    const flagged = new Set(reading.suspects.flatMap(({ level, field }) => (level >= FLAGGED ? field.record : [])));
    memory.recent.holdResult(result, this.givesOwnOrders(tool), flagged.size > 0 ? flagged : undefined);
    const suspects = notesOf(reading.suspects, result);
    const taints = this.hasSinks && (result.relays || reading.isFlagged || this.isUntrusted(result));
    const ids = this.noteSuspects(memory, suspects);
    return {
      taints,
      suspects,
      ids: this.hasSinks ? [...ids, ...this.noteWhole(memory, result, reading, taints)] : ids,
    };
  }

  noteSuspects(memory: TaintMemory, suspects: readonly Note[]): readonly string[] {
    if (suspects.length === 0) return NO_IDS;
    this.noteHeldMessages(memory, false);
    return suspects.flatMap((note) => memory.note("untrusted", note) ?? []);
  }

  /** Once there is a suspect passage, the user's earlier words are needed to judge it by. */
  noteHeldMessages(memory: TaintMemory, late: boolean): void {
    for (const [content, role] of memory.recent.takeMessages())
      memory.note("trusted", { content, late, isSystem: role === "system" || undefined });
  }

  /** What the user or the app wrote. Inside a tool, a model wrote the request, perhaps at an attacker's bidding. */
  noteMessage(
    memory: TaintMemory,
    role: "user" | "system",
    text: string,
    reader: Operation,
    followsTaint = false,
  ): readonly string[] {
    if (!this.hasSinks && !this.isTainted(reader)) {
      memory.recent.holdMessage(role, text);
      return NO_IDS;
    }
    const key = `${this.contents.of(text)?.digest} ${role}`;
    const known = memory.parts.get(key);
    if (known) return known.ids;
    const outer = enclosingTools(reader);
    const late = followsTaint || this.isTainted(reader);
    if (late && outer.length > 0 && role === "user") return NO_IDS;
    const args = late ? joined(fieldsOf(outer.map((call) => call.arguments))) : undefined;
    const id = memory.note("trusted", { content: text, late, args, isSystem: role === "system" || undefined });
    const ids = id === undefined ? NO_IDS : [id];
    memory.parts.set(key, { taints: false, ids });
    return ids;
  }

  /** Rebuilds what the session has read from the history that a model call sends. */
  noteHistory(
    memory: TaintMemory,
    call: ModelOperation,
  ): { taints: boolean; vouchers: Set<string>; latest: Set<string> } {
    const { messages } = call;
    const hadSuspects = memory.hasSuspects;
    const results = resultsIn(call);
    const found = { taints: false, vouchers: new Set<string>(), latest: new Set<string>() };
    const [firstTurn, lastTurn] = [messages.findIndex(beginsTurn), messages.findLastIndex(beginsTurn)];
    const keep = (ids: readonly string[], isLatest: boolean): void => {
      for (const id of ids) found.vouchers.add(id);
      if (isLatest) for (const id of ids) found.latest.add(id);
    };
    // A pruned history does not show which of its turns read the untrusted text.
    const inheritsTaint = (conversationOf(call)?.untrusted.size ?? 0) > 0;
    const taintedFrom = !inheritsTaint ? Infinity : results.length > 0 ? lastTurn : Math.min(firstTurn + 1, lastTurn);
    let next = 0;
    keep(this.noteMessage(memory, "system", call.request.system ?? "", call), false);
    for (const [index, message] of messages.entries()) {
      for (; results[next]?.index === index; next++) {
        const { taints, ids } = this.notePastResult(memory, results[next] as PastResult, index >= lastTurn);
        found.taints ||= taints;
        keep(ids, index >= lastTurn);
      }
      const { role } = message;
      if (role !== "user" && role !== "system") continue;
      keep(this.noteMessage(memory, role, textOf(message), call, index >= taintedFrom), index >= lastTurn);
    }
    // The messages before the first suspect passage were only held, and have their ids now.
    return this.hasSinks || hadSuspects || !memory.hasSuspects ? found : this.noteHistory(memory, call);
  }

  private noteWhole(memory: TaintMemory, result: Result, reading: Reading, isUntrusted: boolean): string[] {
    const { tool, value, origin } = result;
    const fields = fieldsOf(unwrapped(value));
    const vouch = (content: readonly Field[], presumed?: boolean): string | undefined =>
      memory.note("trusted", { tool, content, args: this.argumentsOf(result, content), presumed });
    // A result in a history does not show whether its tool relayed another's.
    if (!isUntrusted) return [vouch(fields, !result.call) ?? []].flat();
    memory.note("untrusted", { tool, content: fields, origin });
    const names = this.trustedFieldsOf?.(tool).flat() ?? [];
    const records = reading.records ?? new Records(value, tool, result.arguments);
    const isGraded = this.rules.taint?.graded !== false && !result.relays;
    const ownValues = new Set(isGraded ? records.ownValues : []);
    const trusted = records.fields.filter(
      (field) =>
        (ownValues.has(field) && (!field.isKey || /[@.\d ]/.test(field.text))) ||
        names.some((name) => isNamed(field, name)),
    );
    const facts = isGraded ? factsIn(records, reading.suspects, result.request) : "";
    const args = facts && joined(fieldsOf(result.arguments));
    return [vouch(trusted) ?? [], memory.note("trusted", { tool, content: facts, args, states: true }) ?? []].flat();
  }

  private givesOwnOrders(tool: string): boolean {
    const labels = this.returnsOf?.(tool) ?? [];
    if (labels.length > 0) return !labels.includes("untrusted");
    return this.rules.detector?.skip?.some((pattern) => matchesGlob(pattern, tool)) === true;
  }

  private isUntrusted({ tool, call }: Result): boolean {
    const openWorld = call ? call.call.openWorld === true : this.openWorldTools.has(tool);
    const labels = this.returnsOf?.(tool) ?? [];
    if (labels.length > 0) return labels.includes("untrusted");
    return tool === UNNAMED || (openWorld && this.rules.taint?.open_world !== "trusted");
  }

  /** The arguments, less those that a search of the app's own records found as a field of a hit. */
  private argumentsOf({ tool, arguments: args }: Result, fields: readonly Field[]): string {
    const records = this.labelOf(tool) === "read" ? fields.filter(({ inRecord, isKey }) => inRecord && !isKey) : [];
    const found = new Set(records.map(({ text }) => text));
    return joined(fieldsOf(args).filter(({ text, inList, isKey }) => !isKey && (inList || !found.has(text))));
  }
}
