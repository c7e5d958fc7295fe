/** What ingest keys and operators' tokens have in common. */
import { hash, randomBytes } from "node:crypto";

/** A use is written down at most this often, so that it does not cost every request a write. */
const USE_GRAIN_MS = 10_000;

export const newSecret = (prefix: string): string => prefix + randomBytes(24).toString("hex");
export const digestOf = (secret: string): string => hash("sha256", secret, "hex");
export const isUseNew = (lastUsedMs: number | null): boolean => Date.now() - (lastUsedMs ?? 0) > USE_GRAIN_MS;
