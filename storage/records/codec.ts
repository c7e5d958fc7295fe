/** Values as text, with the types that JSON loses: dates, maps, sets, big integers, bytes, undefined, cycles, classes. */

import { types } from "node:util";
import { knownClasses } from "../../core/classes.ts";
import { lazy } from "../../core/lazy.ts";

const MAX_VALUE_CHARS = 32_000_000;

type Field = readonly [name: string, value: unknown, isSymbol?: boolean];
type Instance = readonly [className: string | undefined, fields: readonly Field[], json?: string];

const devalue = lazy((): typeof import("devalue") => require("devalue"));
const SUPPORTED = /^\[object (Date|RegExp|Map|Set|URL|URLSearchParams|ArrayBuffer|DataView|\w*Array|Temporal\.\w+)]$/;

class UnstorableError extends Error {
  override readonly name = "UnstorableError";
}

function jsonOf(value: object): string | undefined {
  try {
    return "toJSON" in value ? JSON.stringify(value) : undefined;
  } catch {
    return undefined;
  }
}

function fieldsOf(value: object): Field[] {
  const fields: Field[] = Object.entries(value);
  if (types.isNativeError(value)) fields.push(["name", value.name], ["message", value.message]);
  for (const symbol of Object.getOwnPropertySymbols(value)) {
    const name = Symbol.keyFor(symbol);
    if (name !== undefined) fields.push([name, Reflect.get(value, symbol), true]);
  }
  return fields;
}

/** Describes the objects that devalue refuses. */
function toInstance(value: unknown): Instance | undefined {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return undefined;
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Object.prototype || prototype === null) {
    const odd = Object.hasOwn(value, "__proto__") || Object.getOwnPropertySymbols(value).length > 0;
    return odd || Object.hasOwn(value, "toJSON") ? [undefined, fieldsOf(value), jsonOf(value)] : undefined;
  }
  if (SUPPORTED.test(Object.prototype.toString.call(value))) return undefined;
  const className = prototype.constructor?.name;
  const [fields, json] = [fieldsOf(value), jsonOf(value)];
  const isLive = Symbol.asyncIterator in value || "next" in value || types.isPromise(value) || "bodyUsed" in value;
  if (json === undefined && (fields.length === 0 || (isLive && !Object.hasOwn(value, "next")))) {
    throw new UnstorableError(`A ${className || "value"} like this one cannot be stored.`);
  }
  if (className) knownClasses.learn(className, prototype);
  return [className, fields, json];
}

/** An instance in a cycle is asked for before its fields are read, and again after. */
const begun = new WeakMap<Instance, object>();

function fromInstance(instance: Instance): unknown {
  const [className, fields = [], json] = instance;
  const prototype = (className && knownClasses.prototypeOf(className)) || Object.prototype;
  const value: object = begun.get(instance) ?? Object.create(prototype);
  begun.set(instance, value);
  for (const [name, field, isSymbol] of fields) {
    const property = { value: field, enumerable: true, writable: true, configurable: true };
    Object.defineProperty(value, isSymbol ? Symbol.for(name) : name, property);
  }
  // Without its class or its private fields, what the model saw of it is the best likeness.
  return json === undefined || jsonOf(value) === json ? value : JSON.parse(json);
}

const REDUCERS = {
  Buffer: (value: unknown) => Buffer.isBuffer(value) && [value.toString("base64")],
  Dropped: (value: unknown) => typeof value === "function" || typeof value === "symbol",
  Instance: toInstance,
};

const REVIVERS = {
  Buffer: ([base64]: [string]) => Buffer.from(base64, "base64"),
  Dropped: () => undefined,
  Instance: fromInstance,
};

/** Throws for what has no stored form, such as a stream, and for what is too large. Functions become undefined. */
export function encode(value: unknown): string {
  const text = devalue().stringify(value, REDUCERS);
  if (text.length > MAX_VALUE_CHARS) throw new UnstorableError(`A value may take ${MAX_VALUE_CHARS} characters.`);
  return text;
}

export function decode(text: string): unknown {
  return devalue().parse(text, REVIVERS);
}
