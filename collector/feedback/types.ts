import { z } from "zod";

export const RunFeedback = z.object({
  name: z.string(),
  score: z.number().nullable().describe("Higher is better. Zero or less is a thumbs-down"),
  label: z.string().nullable(),
  comment: z.string().nullable(),
  user: z.string().nullable().describe("Who gave it"),
  time_ms: z.number(),
});
export type RunFeedback = z.infer<typeof RunFeedback>;

export const MeanScore = z.object({ name: z.string(), count: z.number(), mean: z.number() });
export type MeanScore = z.infer<typeof MeanScore>;

export interface FeedbackFilter {
  /** Runs with any feedback, with a score of zero or less, or with one above. */
  feedback?: "any" | "down" | "up";
  feedback_name?: string;
  /** Runs with a score of at most this. */
  max_score?: number;
}
