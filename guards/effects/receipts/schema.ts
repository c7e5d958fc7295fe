import { z } from "zod";
import { choice, section } from "../../../policy/section.ts";

export const receiptSchema = section({
  agent_id: z.string().optional().describe("Named in each receipt. Default: `OTEL_SERVICE_NAME`."),
  signing_key: z.string().optional().describe("A PEM key for Ed25519, or any other text for HMAC-SHA256."),
  signing_key_env: z.string().optional().describe("The variable that holds the key."),
  signing_key_file: z.string().optional().describe("The file that holds the key."),
  storage: choice(["memory", "file"]).optional().describe("With `memory`, `receipts()` gives the last 10,000."),
  path: z.string().optional().describe("Default: `receipts.jsonl` in the app's state folder."),
  auto: z.boolean().optional().describe("Covers every ledgered tool and task. Default: `true`."),
});
