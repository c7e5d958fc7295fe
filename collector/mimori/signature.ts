/** What MIMORI's diff knows an event by: its type, its name and a digest of its inputs. */
import { hash } from "node:crypto";
import { canonical } from "../../core/canonical.ts";
import { Refusal } from "../http.ts";
import { isTooDeep, MAX_DEPTH } from "../ingest/limits.ts";
import { type Attributes, isObject, objectOf } from "../span.ts";
import { nameIn } from "./pairing.ts";
import type { SessionEvent } from "./session-events.ts";

const keys = (list: string): string[] => list.split(/\s+/);
const INPUT_KEYS = keys(`input inputs arguments args kwargs parameters command sql url uri destination endpoint path
  prompt prompts messages tool_input interrupts`);
/** These differ from run to run, whatever the agent does. */
const CALLBACK_KEYS = keys("run_id parent_run_id tags metadata callbacks run_manager tool_call_id");
const MESSAGE_KEYS = keys("id tool_call_id usage_metadata response_metadata");
const LANGCHAIN_TYPES: readonly unknown[] = keys("human ai system tool");

export interface Signature {
  readonly behavior: string;
  readonly fingerprint: string | undefined;
  readonly label: string;
}

function without(fields: Attributes, names: readonly string[]): Attributes {
  return Object.fromEntries(Object.entries(fields).filter(([name]) => !names.includes(name)));
}

/** Leaves out the ids and usage of messages, LangChain's or the GenAI conventions', and of the calls in them. */
function steady(value: unknown, isPart = false): unknown {
  if (Array.isArray(value)) return value.map((item) => steady(item, isPart));
  if (!isObject(value)) return value;
  const isMessage =
    (LANGCHAIN_TYPES.includes(value.type) && "content" in value) || ("role" in value && "parts" in value);
  const fields = Object.entries(isMessage || isPart ? without(value, MESSAGE_KEYS) : value);
  return Object.fromEntries(
    fields.map(([name, field]) => [name, steady(field, isMessage && (name === "tool_calls" || name === "parts"))]),
  );
}

function inputsOf(payload: Attributes): Attributes {
  const { tool, action, tool_call } = payload;
  const holders = {
    payload,
    tool,
    action,
    function: payload.function,
    tool_call,
    called: objectOf(tool_call).function,
  };
  const inputs: Attributes = typeof action === "string" ? { action } : {};
  for (const [place, holder] of Object.entries(holders)) {
    for (const key of INPUT_KEYS) {
      const given = objectOf(holder)[key];
      if (isTooDeep(given)) throw new Refusal(422, "behavior_diff_failed", `An input nests over ${MAX_DEPTH} levels.`);
      const kept = key === "kwargs" && isObject(given) ? without(given, CALLBACK_KEYS) : undefined;
      if (kept ? Object.keys(kept).length > 0 : given !== undefined) inputs[`${place}.${key}`] = steady(kept ?? given);
    }
  }
  return inputs;
}

export function signatureOf({ event_type, payload }: Pick<SessionEvent, "event_type" | "payload">): Signature {
  const name = nameIn(payload)?.trim().toLowerCase();
  const behavior = name ? `${event_type}:${name}` : event_type;
  const inputs = inputsOf(payload);
  const fingerprint = Object.keys(inputs).length > 0 ? hash("sha256", canonical(inputs), "hex") : undefined;
  return { behavior, fingerprint, label: fingerprint ? `${behavior}:inputs#${fingerprint}` : behavior };
}
