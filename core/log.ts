import { writeSync } from "node:fs";
import { redact } from "./redaction/index.ts";

const EXIT_CONFIGURATION = 78;
const MAX_REMEMBERED_WARNINGS = 1000;
const warned = new Set<string>();

/** Writes one line to stderr. Never stdout, which may carry a protocol such as MCP. */
export function warn(message: string): void {
  try {
    // Synchronous, so that the line survives an exit right after it.
    writeSync(2, `belay: ${redact(message)}\n`);
  } catch {
    // A closed stderr must not break the app.
  }
}

export function warnOnce(message: string): void {
  if (warned.has(message) || warned.size >= MAX_REMEMBERED_WARNINGS) return;
  warned.add(message);
  warn(message);
}

/** Reports a fault in Belay's own telemetry, which must never reach the app as an exception. */
export function reportFault(doing: string, error: unknown): void {
  warnOnce(`could not ${doing} (${errorType(error)})`);
}

/** Stops the process because running on would leave the app unguarded. */
export function exitMisconfigured(message: string): never {
  warn(message);
  process.exit(EXIT_CONFIGURATION);
}

/** A low-cardinality name for a thrown value, free of user content. */
export function errorType(error: unknown): string {
  if (!(error instanceof Error)) return "_OTHER";
  return error.name === "Error" ? error.constructor.name : error.name;
}

export function errorMessage(error: unknown): string {
  return typeof error === "string" ? error : String((error as Error | undefined)?.message ?? errorType(error));
}
