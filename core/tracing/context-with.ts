import { type Context, createContextKey } from "@opentelemetry/api";

/** Where every copy of the OpenTelemetry API keeps the active span. */
export const SPAN_KEY: symbol = createContextKey("OpenTelemetry Context Key SPAN");

/**
 * A context with one more value. The API's own copies a Map and makes three closures, which V8 puts in its old
 * generation, from where they keep the span and its content alive until a full collection.
 */
export class ContextWith implements Context {
  private readonly base: Context;
  private readonly key: symbol;
  private readonly value: unknown;

  constructor(base: Context, key: symbol, value: unknown) {
    this.base = base instanceof ContextWith && base.key === key ? base.base : base;
    this.key = key;
    this.value = value;
  }

  getValue(key: symbol): unknown {
    return key === this.key ? this.value : this.base.getValue(key);
  }

  setValue(key: symbol, value: unknown): Context {
    return this.base.setValue(this.key, this.value).setValue(key, value);
  }

  deleteValue(key: symbol): Context {
    return this.base.setValue(this.key, this.value).deleteValue(key);
  }
}
