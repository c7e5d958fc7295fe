/** What every route shares: refusals, and reading a request's input. */

import type { Context } from "hono";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { z } from "zod";
import { REDACTED } from "../core/redaction/index.ts";
import { nearest } from "../policy/nearest.ts";
import type { ApiError } from "./api-types.ts";
import { issueText } from "./issue-text.ts";

const MAX_JSON_BYTES = 4 * 1024 * 1024;

/** Thrown by a route to answer with an error that names its cause. */
export class Refusal extends Error {
  override readonly name = "Refusal";
  readonly status: ContentfulStatusCode;
  readonly code: string;
  readonly retryAfterSeconds: number | undefined;

  constructor(status: ContentfulStatusCode, code: string, message: string, retryAfterSeconds?: number) {
    super(message);
    this.status = status;
    this.code = code;
    this.retryAfterSeconds = retryAfterSeconds;
  }

  get body(): ApiError {
    return { message: this.message, error: { code: this.code, message: this.message } };
  }
}

export function notFound(what: string): Refusal {
  return new Refusal(404, `${what}_not_found`, `No ${what} has that id.`);
}

export function tooLarge(maxBytes: number): Refusal {
  return new Refusal(413, "payload_too_large", `The body is over the limit of ${maxBytes} bytes. Send less at a time.`);
}

export function validated<Value>(schema: z.ZodType<Value>, input: unknown): Value {
  const { data, error } = schema.safeParse(input, { error: issueText });
  if (!error) return data;
  const [issue] = error.issues;
  throw new Refusal(400, "invalid_request", `${issue?.path.join(".") || "The request"}: ${issue?.message}`);
}

function unknownParameter(name: string, known: string[]): Refusal {
  const meant = nearest(name, known);
  const advice = meant ? `Did you mean "${meant}"?` : `This route takes ${known.join(", ") || "none"}.`;
  return new Refusal(400, "invalid_request", `"${name.slice(0, 100)}" is not a parameter. ${advice}`);
}

/**
 * The query string, where an empty parameter counts as left out. A filter that was passed over would give a wrong
 * answer, so a parameter is refused if it is repeated, or if the schema is a plain object that lacks it.
 */
export function queryOf<Value>(c: Context, schema: z.ZodType<Value>): Value {
  const known = schema instanceof z.ZodObject && !schema.def.catchall ? Object.keys(schema.shape) : undefined;
  for (const [name, values] of Object.entries(c.req.queries())) {
    if (known && !known.includes(name)) throw unknownParameter(name, known);
    if (known && values.length > 1) throw new Refusal(400, "invalid_request", `${name}: give it once.`);
  }
  return validated(schema, Object.fromEntries(Object.entries(c.req.query()).filter(([, value]) => value !== "")));
}

/** The request's body. `onBytes` hears of each piece as it arrives, and may throw to stop. */
export async function bytesOf(c: Context, maxBytes: number, onBytes?: (count: number) => void): Promise<Buffer> {
  if (Number(c.req.header("content-length")) > maxBytes) throw tooLarge(maxBytes);
  const pieces: Buffer[] = [];
  let length = 0;
  // Left open on a refusal, so that the answer can still be sent.
  for await (const piece of c.env.incoming.iterator({ destroyOnReturn: false })) {
    length += piece.length;
    if (length > maxBytes) throw tooLarge(maxBytes);
    onBytes?.(piece.length);
    pieces.push(piece);
  }
  return Buffer.concat(pieces, length);
}

export function parseJson(bytes: Uint8Array): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(bytes));
  } catch {
    // The parser's own message quotes the body, which may hold a secret.
    throw new Refusal(400, "invalid_json", "The body is not valid JSON.");
  }
}

export async function jsonOf<Value>(c: Context, schema: z.ZodType<Value>): Promise<Value> {
  const bytes = await bytesOf(c, MAX_JSON_BYTES);
  return validated(schema, bytes.length > 0 ? parseJson(bytes) : {});
}

/** Text that both databases can hold and compare. */
export const plainText = z.string().regex(/^[^\0]*$/, "must not hold a null character");

/** An earlier version, or a sender, may have put one mask in place of many people's ids. */
export function refuseBareMask(id: string): void {
  if (id.includes(REDACTED))
    throw new Refusal(400, "invalid_request", `${REDACTED} is a mask that many ids share. Give the real id.`);
}
