import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import type { Context } from "hono";
import type { z } from "zod";
import { stringifyExact } from "../../core/exact-json.ts";
import { bytesOf, Refusal, validated } from "../http.ts";
import { inflaterOf } from "../ingest/body-queue.ts";
import type { Routes } from "../route.ts";
import type { Env } from "../services.ts";
import { type Caller, callerOf } from "./caller.ts";
import { Answer, parseBody, toolCallSchema, toolResultSchema } from "./wire.ts";

const MAX_BODY_BYTES = 16 * 2 ** 20;
/** Of all the requests that are arriving or held, each counted as at least `REQUEST_BYTES`. */
const MAX_HELD_BYTES = 160 * 2 ** 20;
const REQUEST_BYTES = 16 * 2 ** 10;

const decoder = new TextDecoder();

const declared = (summary: string, body: z.ZodType) =>
  ({ access: "agent", summary, rawBody: { "application/json": body }, answer: Answer }) as const;

export const decisionRoutes: Routes = (route, { decisions, keys, stopping }) => {
  const waiting = new Set<AbortController>();
  let heldBytes = 0;
  stopping.addEventListener("abort", () => {
    for (const controller of waiting) controller.abort();
  });

  async function respond<Body extends { traceparent?: string }>(
    c: Context<Env>,
    schema: z.ZodType<Body>,
    answer: (body: Body, caller: Caller, bytes: number) => Promise<Answer>,
  ): Promise<Response> {
    let held = 0;
    const hold = (bytes: number): void => {
      held += bytes;
      heldBytes += bytes;
      if (heldBytes > MAX_HELD_BYTES) throw new Refusal(503, "overloaded", "Too many calls are waiting.", 1);
    };
    try {
      hold(REQUEST_BYTES);
      const inflate = inflaterOf(c, MAX_BODY_BYTES);
      const sent = await bytesOf(c, MAX_BODY_BYTES, hold);
      const bytes = inflate(sent);
      hold(bytes.length - sent.length);
      const body = validated(schema, parseBody(decoder.decode(bytes)));
      const caller = callerOf(c.get("key"), body.traceparent ?? c.req.header("traceparent"));
      const text = stringifyExact(await answer(body, caller, bytes.length));
      // Making a Response and reading it back would cost more than the decision did.
      const headers = { "content-type": "application/json", "content-length": Buffer.byteLength(text) };
      c.env.outgoing.writeHead(200, headers).end(text);
      return RESPONSE_ALREADY_SENT;
    } finally {
      heldBytes -= held;
    }
  }

  route("POST /v1/guard/tool-call", declared("Ask whether a tool call may run", toolCallSchema), async (_, c) => {
    keys.charge(c.get("key"), 1);
    const controller = new AbortController();
    const abort = (): void => controller.abort();
    const { outgoing } = c.env;
    if (outgoing.closed || stopping.aborted) abort();
    outgoing.once("close", abort);
    waiting.add(controller);
    try {
      return await respond(c, toolCallSchema, async (body, caller, bytes) => {
        const answer = await decisions.decide(body, caller, controller.signal, bytes);
        if (answer.action !== "deny" || !controller.signal.aborted) return answer;
        throw new Refusal(503, "stopping", "The collector is stopping, and the call was not allowed. Ask again.", 1);
      });
    } finally {
      outgoing.off("close", abort);
      waiting.delete(controller);
    }
  });

  // Never refused for the key's rate, since the tool has run and its outcome would be lost.
  route("POST /v1/guard/tool-result", declared("Report what a tool call gave", toolResultSchema), (_, c) =>
    respond(c, toolResultSchema, (body, caller) => decisions.report(body, caller)),
  );
};
