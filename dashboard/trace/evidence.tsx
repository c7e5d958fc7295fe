/** The passage that a guard gave as its reason to stop a call, on that call and in the result that it came from. */
import type { ComponentChildren, VNode } from "preact";
import { useContext, useMemo } from "preact/hooks";
import type { SpanRecord } from "../../collector/api-types.ts";
import { tracePath } from "../../collector/dashboard-paths.ts";
import { stringOf } from "../../collector/span.ts";
import * as attr from "../../core/attributes.ts";
import { Prose, Sought } from "../components/captured.tsx";
import { Text } from "../components/text.tsx";
import { type Finder, passageFinder } from "../highlight.ts";

function evidenceOf({ attributes }: SpanRecord) {
  const read = (name: string): string | undefined => stringOf(attributes[name]);
  return {
    argument: read(attr.ATTR_TAINT_ARGUMENT),
    passage: read(attr.ATTR_TAINT_PASSAGE),
    value: read(attr.ATTR_TAINT_VALUE),
    tool: read(attr.ATTR_TAINT_SOURCE_TOOL),
    callId: read(attr.ATTR_TAINT_SOURCE_CALL_ID),
    spanId: read(attr.ATTR_TAINT_SOURCE_SPAN_ID),
    traceId: read(attr.ATTR_TAINT_SOURCE_TRACE_ID),
  };
}

/** By the id of the source's span, or else of its call. */
export type Passages = ReadonlyMap<unknown, Finder>;

export function passagesOf(spans: readonly SpanRecord[]): Passages {
  const finders = new Map<unknown, Finder>();
  for (const { passage, value, spanId, callId } of spans.map(evidenceOf)) {
    const source = spanId ?? callId;
    if (!source || !(passage ?? value)) continue;
    const [whole, least] = [passageFinder(passage ?? ""), passageFinder(value ?? "")];
    finders.set(source, (text) => {
      const found = whole(text);
      return found.length > 0 ? found : least(text);
    });
  }
  return finders;
}

interface MarkedProps {
  span: SpanRecord;
  /** The ids of the calls whose results are quoted inside. */
  quoted?: readonly unknown[];
  passages: Passages;
  children: ComponentChildren;
}

/** What the user is looking for comes before a guard's passage. */
export function WithPassage({ span, quoted = [], passages, children }: MarkedProps): VNode {
  const sought = useContext(Sought);
  const passage = [span.spanId, span.attributes[attr.ATTR_TOOL_CALL_ID], ...quoted]
    .map((id) => passages.get(id))
    .find(Boolean);
  const find = useMemo(
    (): Finder => (text) => {
      const found = sought(text);
      return found.length > 0 || !passage ? found : passage(text);
    },
    [sought, passage],
  );
  return <Sought.Provider value={find}>{children}</Sought.Provider>;
}

export function Evidence({ span }: { span: SpanRecord }): VNode | null {
  const { argument, passage, value = "", tool, spanId, traceId = span.traceId } = evidenceOf(span);
  const find = useMemo(() => passageFinder(value), [value]);
  if (!tool) return null;
  const source = <Text of={tool} />;
  return (
    <div class="labelled">
      <h3>
        <Text of={argument ?? "The call"} /> came from the result of{" "}
        {spanId ? <a href={tracePath(traceId, spanId)}>{source}</a> : source}
      </h3>
      {passage && (
        <Sought.Provider value={find}>
          <Prose text={passage} kind="data" />
        </Sought.Provider>
      )}
    </div>
  );
}
