/** Captured content, and whether it is still all that the app had. */
import { CUT_MARKER } from "../../core/capture/value.ts";
import { isObject } from "../span.ts";
import { structureIn } from "../texts/structure.ts";

export type Gap = "not captured" | "cut" | "masked";

export interface Recorded {
  readonly value: unknown;
  readonly gap: Gap | undefined;
}

/** Belay's marker and MIMORI's, and what stands for a value that JSON cannot hold. */
const MASK = /\[(?:REDACTED\w*|Circular|Unreadable|BigInt -?\d+|Binary \d+ bytes)\]|__REDACTED__/;

export function gapIn(text: string): Gap | undefined {
  if (text.includes(CUT_MARKER)) return "cut";
  return MASK.test(text) ? "masked" : undefined;
}

export function recorded(attribute: unknown): Recorded {
  if (typeof attribute !== "string") return { value: undefined, gap: "not captured" };
  const value = structureIn(attribute);
  // An SDK's limit on attribute length cuts JSON with no marker.
  const isBroken = value === attribute && /^[[{]\s*["{[]/.test(attribute);
  return { value, gap: isBroken ? "cut" : gapIn(attribute) };
}

/** A copy without the texts that are masked or cut. */
export function wholeParts(value: unknown): unknown {
  const isWhole = (item: unknown): boolean => typeof item !== "string" || !gapIn(item);
  if (Array.isArray(value)) return value.filter(isWhole).map(wholeParts);
  if (!isObject(value)) return isWhole(value) ? value : undefined;
  const kept = Object.entries(value).filter(([key, field]) => isWhole(key) && isWhole(field));
  return Object.fromEntries(kept.map(([key, field]) => [key, wholeParts(field)]));
}
