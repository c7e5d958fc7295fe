/** From the payloads that MIMORI's handlers send to the GenAI conventions. */
import * as attr from "../../core/attributes.ts";
import {
  type LooseMessage,
  lastMessageContent,
  messageOf,
  orNothing,
  wholeMessage,
} from "../ingest/dialects/fields.ts";
import { fill } from "../ingest/normalise.ts";
import {
  ATTR_RESULT_UNCERTAIN,
  ATTR_SPEAKERS_FROM_TEXT,
  type Attributes,
  isObject,
  objectOf,
  objectsIn,
  type SpanRecord,
  STATUS_ERROR,
  stringOf,
} from "../span.ts";
import { ATTR_MIMORI_SEQUENCES } from "../store/span-facts.ts";
import { ATTR_FRAMEWORK } from "../store/trace-aggregate.ts";
import { structureIn } from "../texts/structure.ts";
import { type Call, isOpen, kindOf, nameIn } from "./pairing.ts";
import { promptOf } from "./prompts.ts";
import { literalAsJson } from "./python-literal.ts";

/** The scope of spans that were made from MIMORI's events. */
export const MIMORI_SCOPE = "mimori";
const KIND_INTERNAL = 1;

export interface MimoriSession {
  readonly traceId: string;
  readonly agent: string;
  readonly session: string;
  readonly framework: string | undefined;
}

const listOf = (value: unknown): unknown[] => [value ?? []].flat(2);

/** Text, or the response object of OpenAI, Anthropic or LangChain. */
function answers(response: unknown): LooseMessage[] | undefined {
  const { choices, generations, content } = objectOf(response);
  const read = ({ message, text, finish_reason }: Attributes): LooseMessage =>
    messageOf({ content: text, ...objectOf(message), finish_reason, role: "assistant" }, "assistant");
  return (
    orNothing(objectsIn(listOf(choices ?? generations)).map(read)) ??
    wholeMessage("assistant", content ?? stringOf(response)?.replace(/^assistant: /, "") ?? response)
  );
}

function usageIn(end: Attributes): Attributes {
  const response = objectOf(end.response);
  const places = [end.token_usage, end.usage, response.usage, objectOf(response.llm_output).token_usage];
  const usage = objectOf(places.find(isObject));
  const [read, written] = [usage.cache_read_input_tokens, usage.cache_creation_input_tokens];
  const input = usage.prompt_tokens ?? usage.input_tokens;
  return {
    // Anthropic leaves cached tokens out of its count.
    [attr.ATTR_INPUT_TOKENS]: typeof input === "number" ? input + (Number(read) || 0) + (Number(written) || 0) : input,
    [attr.ATTR_OUTPUT_TOKENS]: usage.completion_tokens ?? usage.output_tokens,
    [attr.ATTR_CACHE_READ_TOKENS]: read ?? objectOf(usage.prompt_tokens_details).cached_tokens,
    [attr.ATTR_CACHE_WRITE_TOKENS]: written,
    [attr.ATTR_COST_USD]: end.cost_usd,
  };
}

function argumentsIn(start: Attributes): unknown {
  const given = objectOf(start.kwargs).inputs ?? start.input ?? start.arguments ?? start.args;
  return typeof given === "string" && structureIn(given) === given ? (literalAsJson(given) ?? given) : given;
}

function describe(call: Call, start: Attributes, end: Attributes, agent: string): [name: string, Attributes] {
  const name = nameIn(start) ?? nameIn(end);
  const titled = (operation: string, subject: string | undefined, attributes: Attributes): [string, Attributes] => [
    subject ? `${operation} ${subject}` : operation,
    { [attr.ATTR_OPERATION]: operation, ...attributes },
  ];
  switch (kindOf(call.first)) {
    case "llm": {
      const parameters = objectOf(objectOf(start.kwargs).invocation_params);
      const model = stringOf(parameters.model ?? parameters.model_name ?? start.model) ?? name;
      const { messages, speakers } = promptOf(start);
      return titled("chat", model, {
        [ATTR_SPEAKERS_FROM_TEXT]: speakers === "text" || undefined,
        [attr.ATTR_PROVIDER]: stringOf(start.provider),
        [attr.ATTR_REQUEST_MODEL]: model,
        [attr.ATTR_RESPONSE_MODEL]: stringOf(objectOf(end.response).model),
        [attr.ATTR_INPUT_MESSAGES]: orNothing(messages),
        [attr.ATTR_OUTPUT_MESSAGES]: answers(end.response),
        ...usageIn(end),
      });
    }
    case "tool":
      return titled("execute_tool", name, {
        [attr.ATTR_TOOL_NAME]: name,
        [attr.ATTR_TOOL_CALL_ID]: stringOf(start.tool_call_id ?? objectOf(start.kwargs).tool_call_id),
        [attr.ATTR_TOOL_ARGUMENTS]: argumentsIn(start),
        [attr.ATTR_TOOL_RESULT]: objectOf(end.output).type === "tool" ? objectOf(end.output).content : end.output,
        [ATTR_RESULT_UNCERTAIN]: (call.end && call.isUncertain) || undefined,
      });
    case "chain":
      return titled("invoke_workflow", name ?? agent, {
        [attr.ATTR_INPUT_MESSAGES]: wholeMessage("user", lastMessageContent(start.inputs)),
        [attr.ATTR_OUTPUT_MESSAGES]: wholeMessage("assistant", lastMessageContent(end.outputs)),
      });
    default:
      return [name ?? stringOf(start.action) ?? call.first.type, { "mimori.payload": JSON.stringify(start) }];
  }
}

export function spanOf(call: Call, session: MimoriSession, resource: Attributes): SpanRecord {
  const { spanId, parentSpanId, first } = call;
  const events = call.end ? [first, call.end] : [first];
  const last = call.end ?? first;
  const [name, implied] = describe(call, first.payload, isOpen(call) ? {} : last.payload, session.agent);
  const attributes: Attributes = {
    [attr.ATTR_AGENT_NAME]: session.agent,
    [attr.ATTR_CONVERSATION_ID]: session.session,
    [ATTR_MIMORI_SEQUENCES]: events.map(({ sequence }) => sequence),
  };
  fill(attributes, {
    ...implied,
    [ATTR_FRAMEWORK]: session.framework,
    [attr.ATTR_INCOMPLETE]: isOpen(call) ? "open" : undefined,
  });
  const { error } = last.payload;
  return {
    traceId: session.traceId,
    spanId,
    parentSpanId,
    name,
    kind: KIND_INTERNAL,
    startMs: first.timeMs,
    endMs: Math.max(first.timeMs, last.timeMs),
    status: error ? { code: STATUS_ERROR, message: stringOf(error) ?? JSON.stringify(error) } : { code: 0 },
    attributes,
    events: events.flatMap(({ findings, timeMs, sequence }) =>
      findings.map((finding) => ({
        name: attr.EVENT_FINDING,
        timeMs,
        attributes: { ...finding, source: "collector", sequence_number: sequence },
      })),
    ),
    scope: MIMORI_SCOPE,
    resource,
  };
}
