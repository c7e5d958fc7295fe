/** Puts what a server says outside a tool call's own result through the result checks. */
import { isUtf8 } from "node:buffer";
import { ATTR_DECISION_UNMATCHED } from "../attributes.ts";
import { VetoError } from "../errors.ts";
import { errorMessage } from "../log.ts";
import { ToolOperation } from "../pipeline/tool.ts";
import type { ToolCall } from "../pipeline/tool-call.ts";
import type { Runtime } from "../runtime.ts";

/** The tool whose result a value counts as. */
export type Source = Omit<ToolCall, "runtime"> & { readonly runtime: Runtime };

/** Resolves to the value that may pass, which is the same one if no guard changed it, or rejects with VetoError. */
export type ValueCheck = <Value>(value: Value) => Promise<Value>;

/** The guards that read text, and expect no shape of it. */
export const DATA_GUARDS = ["content", "detector", "review", "taint"];
/** For text that gives orders by design, which is all that the detector and reviewers look for. */
export const INSTRUCTION_GUARDS = ["content"];

/** Checks by the named guards, or else by all. Each check has a span, which counts as no call. */
export function checkAs(source: Source, guardNames?: readonly string[]): ValueCheck {
  return <Value>(result: Value) => {
    let { runtime } = source;
    if (guardNames) {
      const guards = runtime.enforcement.guards.filter(({ name }) => guardNames.includes(name));
      runtime = { ...runtime, enforcement: { ...runtime.enforcement, guards }, addedGuards: [] };
    }
    const check = new ToolOperation({ ...source, runtime, attributes: { [ATTR_DECISION_UNMATCHED]: true } });
    return check.conclude({ status: "returned", result }) as Promise<Value>;
  };
}

/** For `catch`: gives a value in place of what was withheld. */
export function onVeto<Value>(replace: (veto: VetoError) => Value): (error: unknown) => Value {
  return (error) => {
    if (error instanceof VetoError) return replace(error);
    throw error;
  };
}

/** Passes one field through `check`. The holder is copied only if the field changes. */
export async function checkField<Holder, Key extends keyof NonNullable<Holder>>(
  holder: Holder,
  key: Key,
  check: (value: NonNullable<NonNullable<Holder>[Key]>) => Promise<unknown>,
): Promise<Holder> {
  const value = holder?.[key];
  if (value == null) return holder;
  const checked = await check(value);
  return checked === value ? holder : { ...holder, [key]: checked };
}

/** The list is copied only if an item changes. */
export async function checkEach<Item>(items: Item[], check: (item: Item) => Promise<Item>): Promise<Item[]> {
  if (!Array.isArray(items)) return items;
  const checked: Item[] = [];
  for (const item of items) checked.push(await check(item));
  return checked.every((item, index) => item === items[index]) ? items : checked;
}

/** A host decodes a resource's Base64 for the model where it is text, whatever type the server claims. */
export function checkBlob<Resource extends { blob?: string }>(
  resource: Resource,
  check: ValueCheck,
): Promise<Resource> {
  return checkField(resource, "blob", async (blob) => {
    const bytes = Buffer.from(String(blob), "base64");
    if (!isUtf8(bytes)) return blob;
    const text = bytes.toString();
    const checked = await check(text);
    return checked === text ? blob : Buffer.from(checked).toString("base64");
  });
}

/** Hosts show an error's message to the model. An error is changed in place, so that it keeps its class and code. */
export async function checkError(error: unknown, check: ValueCheck): Promise<unknown> {
  const { message = errorMessage(error), data } = Object(error) as { message?: string; data?: unknown };
  const text = { message, data };
  const checked = await check(text).catch(onVeto((veto) => ({ message: veto.message, data: undefined })));
  if (checked === text) return error;
  const changed = typeof error === "object" && error !== null ? error : new Error();
  const fields = {
    message: checked.message,
    data: checked.data,
    ...("stack" in changed && { stack: checked.message }),
  };
  return Object.defineProperties(changed, Object.getOwnPropertyDescriptors(fields));
}
