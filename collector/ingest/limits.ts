import { Refusal } from "../http.ts";

/** Before and after decompression. */
export const MAX_BODY_BYTES = 64 * 1024 * 1024;
export const MAX_RECORDS = 100_000;
/** Messages or JSON containers in one request. A few bytes of body can stand for a hundred in memory. */
export const MAX_PARTS = 4_000_000;
/** One span or log record is in memory many times over while it is checked, masked and stored. */
export const MAX_RECORD_BYTES = 16 * 1024 * 1024;
export const MAX_RECORD_PARTS = 500_000;
export const MAX_DEPTH = 64;

export function tooMany(what: string, limit: number): Refusal {
  return new Refusal(413, "payload_too_large", `The request has over ${limit} ${what}. Send less at a time.`);
}

export function malformed(cause: string): Refusal {
  return new Refusal(400, "invalid_request", `Cannot decode the request: ${cause}.`);
}

export function tooDeep(): Refusal {
  return malformed(`a value is nested more than ${MAX_DEPTH} levels deep`);
}

const OPEN_BRACE = 0x7b;
const CASE_BIT = 0x20;

/** Refuses JSON that would take gigabytes to parse. */
export function checkJsonSize(body: Uint8Array): void {
  if (body.length <= MAX_PARTS) return;
  let containers = 0;
  // "[" and "{" differ in one bit.
  for (let index = 0; index < body.length; index++)
    if (((body[index] as number) | CASE_BIT) === OPEN_BRACE) containers++;
  if (containers > MAX_PARTS) throw tooMany("values", MAX_PARTS);
}

export function isTooDeep(value: unknown, levelsLeft = MAX_DEPTH): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levelsLeft === 0 || Object.values(value).some((item) => isTooDeep(item, levelsLeft - 1));
}
