import { randomUUID } from "node:crypto";
import { AgentOperation } from "../../core/pipeline/agent.ts";
import { withSession } from "../../core/runtime.ts";

/** A call's result, or the name of the guard that refused it. */
export const outcome = (call) => call.catch((error) => error.guard ?? Promise.reject(error));
export const refusal = (call) =>
  call.then(
    () => undefined,
    (error) => error.message,
  );
export const inSession = (work) => withSession(randomUUID(), work);
export const inRun = (name, work) => new AgentOperation({ name }).run(work);
