import { hash } from "node:crypto";
import { canonical } from "./canonical.ts";

/** 128 bits of the SHA-256 of a value's canonical text, in hex. Stored keys are made of it, so it must never change. */
export function digest(value: unknown): string {
  return hash("sha256", canonical(value)).slice(0, 32);
}
