/** Parameters that several routes take. */
import { z } from "zod";
import { plainText } from "../http.ts";

/** The end of the year 9999. */
const MAX_TIME_MS = 253_402_300_799_999;

export const label = plainText.max(500).optional();
export const time = z.coerce.number().min(0).max(MAX_TIME_MS).optional();
export const page = { limit: z.coerce.number().int().min(1).max(1000).default(50), cursor: z.string().optional() };
