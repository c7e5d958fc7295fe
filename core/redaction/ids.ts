/** What stands for an id that holds a secret or personal data. One mask for all would make all such users one user. */
import { digest } from "../digest.ts";

export const maskedId = (id: string): string => `[REDACTED:${digest(["id", id]).slice(0, 20)}]`;

export const isMaskedId = (id: string): boolean => /^\[REDACTED:[\da-f]{20}\]$/.test(id);
