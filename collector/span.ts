import {
  ATTR_ERROR_TYPE,
  ATTR_GUARD_ACTION,
  ATTR_OPERATION,
  ATTR_TOOL_NAME,
  ATTR_USER_ID,
} from "../core/attributes.ts";
import { structureIn } from "./texts/structure.ts";

export type Attributes = Record<string, unknown>;

export interface SpanEvent {
  name: string;
  timeMs: number;
  attributes: Attributes;
}

export interface SpanLink {
  traceId: string;
  spanId: string;
  attributes: Attributes;
}

/** A span as the collector stores and serves it: hex ids, flat attributes, and times in epoch milliseconds. */
export interface SpanRecord {
  traceId: string;
  spanId: string;
  parentSpanId: string | null;
  name: string;
  /** As in OTLP: 1 internal, 2 server, 3 client, 4 producer, 5 consumer. */
  kind: number;
  startMs: number;
  endMs: number;
  status: { code: number; message?: string };
  attributes: Attributes;
  events: SpanEvent[];
  links?: SpanLink[];
  /** The name of the library that made it. */
  scope?: string;
  resource: Attributes;
}

/** The part of an OTLP log record that can carry a model call's messages. */
export interface LogRecord {
  traceId: string;
  spanId: string;
  name: string;
  body: unknown;
  attributes: Attributes;
  scope?: string;
}

export const STATUS_ERROR = 2;

/** On a tool's span whose result came with no id, while other calls were under way. */
export const ATTR_RESULT_UNCERTAIN = "mimori.result_uncertain";
/** On a model's span whose messages came as one text, in which a message could pose as another speaker's. */
export const ATTR_SPEAKERS_FROM_TEXT = "mimori.speakers_from_text";

/** How a veto's message begins, also where another library has put its own words before it. */
const VETO_MESSAGE = /\bBelay (?:blocked|withheld) /;

export function isVetoed({ attributes }: SpanRecord): boolean {
  return attributes[ATTR_GUARD_ACTION] === "deny";
}

/** Whether it ended because a veto was thrown through it, as a run does whose input was denied. */
export function isStoppedByVeto(span: SpanRecord): boolean {
  const { attributes, events, status } = span;
  if (status.code !== STATUS_ERROR || isVetoed(span)) return false;
  const types = [attributes[ATTR_ERROR_TYPE], ...events.map((event) => event.attributes["exception.type"])];
  return types.includes("VetoError") || VETO_MESSAGE.test(status.message ?? "");
}

/** A veto is no failure, on its own span or on those around it. */
export function hasFailed(span: SpanRecord): boolean {
  return span.status.code === STATUS_ERROR && !isVetoed(span) && !isStoppedByVeto(span);
}

/** Its name, unless it is a tool's span that some framework has named after a class. */
export function titleOf({ name, attributes }: SpanRecord): string {
  const tool = attributes[ATTR_OPERATION] === "execute_tool" ? stringOf(attributes[ATTR_TOOL_NAME]) : undefined;
  return tool && !name.includes(tool) ? `execute_tool ${tool}` : name;
}

export function isObject(value: unknown): value is Attributes {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The value if it is an object, and else an empty one, so that data of any shape can be read. */
export function objectOf(value: unknown): Attributes {
  return isObject(value) ? value : {};
}

/** The objects in a list, or in the JSON text of one. */
export function objectsIn(value: unknown): Attributes[] {
  const list = structureIn(value);
  return Array.isArray(list) ? list.filter(isObject) : [];
}

export function stringOf(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}

/** Not left to the dialects, since an erasure must also find the spans that an earlier version stored. */
export const USER_ATTRIBUTES = [
  ATTR_USER_ID,
  "langfuse.user.id",
  "traceloop.association.properties.user_id",
  "ai.telemetry.metadata.userId",
  "enduser.id",
];
