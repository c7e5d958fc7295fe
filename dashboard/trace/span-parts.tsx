/** The pieces of a span that the conversation and the span's own panel both show. */
import type { VNode } from "preact";
import type { SpanRecord, StoredFinding } from "../../collector/api-types.ts";
import { type Attributes, stringOf } from "../../collector/span.ts";
import * as attr from "../../core/attributes.ts";
import { Badge, SEVERITY_TONES } from "../components/badges.tsx";
import { Data, Prose } from "../components/captured.tsx";
import { Icon } from "../components/icon.tsx";
import { words } from "../format.ts";
import { imageIn } from "../images.ts";
import { kindOf, marksOf } from "./span-labels.ts";
import type { Turn } from "./turns.ts";

export type FindingsBySpan = ReadonlyMap<string, StoredFinding[]>;

export function bySpan(findings: readonly StoredFinding[]): FindingsBySpan {
  const groups = new Map<string, StoredFinding[]>(findings.map(({ span_id }) => [span_id, []]));
  for (const finding of findings) groups.get(finding.span_id)?.push(finding);
  return groups;
}

export const PAYLOADS = {
  Arguments: attr.ATTR_TOOL_ARGUMENTS,
  Result: attr.ATTR_TOOL_RESULT,
  Query: attr.ATTR_RETRIEVAL_QUERY,
  Documents: attr.ATTR_RETRIEVAL_DOCUMENTS,
};

export function SpanIcon({ span }: { span: SpanRecord | undefined }): VNode {
  const kind = kindOf(span);
  return (
    <span class={`span-icon ${kind}`}>
      <Icon name={kind} />
    </span>
  );
}

export function Marks({ span }: { span: SpanRecord }): VNode {
  return (
    <>
      {marksOf(span).map(({ label, tone, icon, by, detail, effect }) => (
        <div key={label} class={`notice ${tone}`}>
          <Icon name={icon} />
          <div class="run-in">
            <b>
              {label}
              {by && ` by ${by}`}
            </b>
            {detail && <Prose text={detail} />}
            {effect && <p class="muted">{effect}</p>}
          </div>
        </div>
      ))}
    </>
  );
}

export function Findings({ of: findings = [] }: { of: StoredFinding[] | undefined }): VNode {
  return (
    <>
      {findings.map(({ id, rule, category, severity, surface, resolved_ms }) => (
        <div key={id} class={`notice ${SEVERITY_TONES[severity]}`}>
          <Icon name="findings" />
          <div class="run-in">
            <b>{rule}</b>
            <p class="capitalised">
              {severity}
              {resolved_ms !== null && ", resolved"}: {words(category)} in the {words(surface)}
            </p>
          </div>
        </div>
      ))}
    </>
  );
}

function Labelled({ label, ...data }: { label: string; value: unknown; dense?: boolean }): VNode {
  return (
    <div class="labelled">
      <h3>{label}</h3>
      <Data {...data} />
    </div>
  );
}

export const payloadsOf = ({ attributes }: SpanRecord): [string, string][] =>
  Object.entries(PAYLOADS).filter(([, name]) => name in attributes);

export function Payloads({ span, dense }: { span: SpanRecord; dense?: boolean }): VNode {
  return (
    <>
      {payloadsOf(span).map(([label, name]) => (
        <Labelled key={label} label={label} value={span.attributes[name]} dense={dense} />
      ))}
    </>
  );
}

/** An address is never loaded: that would tell its owner who is reading, and could carry data out. */
function Media({ part: { modality, mime_type, content, uri, file_id } }: { part: Attributes }): VNode {
  const source = stringOf(content ?? uri ?? file_id);
  if (source && imageIn(source)) return <Prose text={source} />;
  const address = source !== content && !source?.startsWith("data:") && source;
  return (
    <div class="run-in">
      <Badge icon="image">
        {[stringOf(modality) ?? "file", stringOf(mime_type), source ? "not shown" : "not recorded"]
          .filter(Boolean)
          .join(", ")}
      </Badge>
      {address && <Prose text={address} />}
    </div>
  );
}

function Part({ part }: { part: Attributes }): VNode {
  const { type, content } = part;
  const name = stringOf(part.name) ?? "a tool";
  if (type === "text" && typeof content === "string") return <Prose text={content} />;
  if (type === "tool_call") return <Labelled label={`Calls ${name}`} value={part.arguments} />;
  if (type === "tool_call_response")
    return <Labelled label={`Result of ${name}`} value={part.response ?? part.result} />;
  if (type === "reasoning") return <Labelled label="Reasoning" value={content} />;
  if (type === "blob" || type === "uri" || type === "file") return <Media part={part} />;
  if (type === "other" && content === undefined) return <Media part={{ modality: part.kind }} />;
  return <Data value={type === "text" ? content : part} />;
}

export function Parts({ turn }: { turn: Turn }): VNode {
  return (
    <>
      {turn.parts.map((part, place) => (
        <Part key={place} part={part} />
      ))}
    </>
  );
}

export function NotCaptured(): VNode {
  return (
    <p class="muted">
      No content was captured. To record it, redacted, run the agent with <code>belay run</code>, or set{" "}
      <code>OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true</code>.
    </p>
  );
}
