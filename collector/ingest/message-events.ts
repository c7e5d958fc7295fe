/** Some instrumentations send a model call's messages as log records, before or after its span. */

import * as attr from "../../core/attributes.ts";
import { NAME } from "../../core/version.ts";
import { type LogRecord, type SpanEvent, type SpanRecord, stringOf } from "../span.ts";
import { type Entry, findingFor } from "../store/entry.ts";
import { entryOf } from "../store/figures.ts";
import type { messageEventIds } from "../store/message-event-ids.ts";
import type { MessageEventRow, SpanKey } from "../store/rows.ts";
import type { TraceEditor, TraceStore } from "../store/trace-store.ts";
import type { Detector } from "./detector.ts";
import { jsonObject } from "./dialects/fields.ts";
import { carriesMessages, messagesOfEvents } from "./dialects/gen-ai.ts";
import { isTooDeep, tooDeep } from "./limits.ts";
import type { Mask } from "./masker.ts";
import { fill } from "./normalise.ts";
import { scrubFields, scrubValue } from "./scrub.ts";

type Message = Pick<SpanEvent, "name" | "attributes">;

function mayHaveLogs({ attributes, scope }: SpanRecord): boolean {
  const isBare = attributes[attr.ATTR_INPUT_MESSAGES] === undefined;
  return isBare && scope !== NAME && attr.MODEL_OPERATIONS.has(attributes[attr.ATTR_OPERATION]);
}

export function spansThatMayHaveLogs(spans: readonly SpanRecord[]): SpanKey[] {
  return spans.filter(mayHaveLogs).map(({ traceId, spanId }) => ({ trace_id: traceId, span_id: spanId }));
}

type IdOf = ReturnType<typeof messageEventIds>;

/** What remembers the messages that came before. */
interface Texts {
  readonly mask: Mask;
  entryFor(span: SpanRecord): Entry;
}

function rowsOf(records: readonly LogRecord[], idOf: IdOf, mask: Mask, firstPlace: number): MessageEventRow[] {
  const received_ms = Date.now();
  return records.flatMap(({ traceId, spanId, name, body, attributes }, place) => {
    const eventName = name || stringOf(attributes["event.name"]) || "";
    if (!carriesMessages(eventName)) return [];
    const fields = jsonObject(scrubValue(body, "", mask));
    if (isTooDeep(fields)) throw tooDeep();
    const message = { name: eventName, attributes: { ...scrubFields(attributes, mask), ...fields } };
    const span = { trace_id: traceId, span_id: spanId };
    return { ...span, id: idOf(span, message), place: firstPlace + place, received_ms, body: JSON.stringify(message) };
  });
}

const traceIdsOf = (keys: readonly SpanKey[]): string[] => keys.map(({ trace_id }) => trace_id);

export class MessageEvents {
  private readonly traces: TraceStore;
  private readonly detector: Detector;
  private readonly texts: Texts;

  constructor(traces: TraceStore, detector: Detector, texts: Texts) {
    this.texts = texts;
    this.traces = traces;
    this.detector = detector;
  }

  /** Keeps the records that carry messages, and discards the rest. */
  async add(records: readonly LogRecord[], idOf: IdOf, firstPlace: number): Promise<void> {
    const rows = rowsOf(records, idOf, this.texts.mask, firstPlace);
    if (rows.length === 0) return;
    await this.detector.refresh();
    await this.traces.edit(traceIdsOf(rows), (editor) => editor.addMessageEvents(rows));
    // Only once they are stored, or they and a span that arrives at the same moment could each miss the other.
    await this.joinTo(rows);
  }

  /** Gives stored spans the messages that have come for them. */
  async joinTo(keys: readonly SpanKey[]): Promise<void> {
    const found = keys.length > 0 ? await this.traces.getMessageEvents(keys) : [];
    if (found.length > 0) await this.traces.edit(traceIdsOf(found), (editor) => this.join(editor, found));
  }

  private async join(editor: TraceEditor, keys: readonly SpanKey[]): Promise<void> {
    const bySpan = new Map<string, Message[]>();
    for (const { trace_id, span_id, body } of await editor.getMessageEvents(keys)) {
      entryOf(bySpan, `${trace_id} ${span_id}`, () => []).push(JSON.parse(body));
    }
    for (const [key, messages] of bySpan) {
      const [trace_id, span_id] = key.split(" ") as [string, string];
      const span = await editor.getSpan({ trace_id, span_id });
      if (!span) continue;
      const content = {};
      fill(content, messagesOfEvents(messages));
      Object.assign(span.attributes, content);
      for (const event of this.detector.inspect(span)) await editor.flag(trace_id, findingFor(span, event));
      await editor.amend(this.texts.entryFor(span));
    }
  }
}
