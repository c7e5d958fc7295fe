import { writeSync } from "node:fs";
import type { SpanProcessor } from "@opentelemetry/sdk-trace-node";
import { plainSpanOf } from "./mimori/batch.ts";

export function onEachSpan(onEnd: SpanProcessor["onEnd"]): SpanProcessor {
  return { onStart() {}, onEnd, async forceFlush() {}, async shutdown() {} };
}

/** Writes a line of JSON to stderr. The SDK's console exporters use stdout, which may carry a protocol such as MCP. */
export function printJson(value: unknown): void {
  try {
    const line = Buffer.from(`${JSON.stringify(value)}\n`);
    for (let written = 0; written < line.length; ) written += writeSync(2, line, written);
  } catch {
    // A closed or clogged stderr must not break the app.
  }
}

export function consoleProcessor(): SpanProcessor {
  return onEachSpan((span) => printJson(plainSpanOf(span)));
}
