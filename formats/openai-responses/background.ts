/** A background response may reach the app in the request that began it, and in any number of fetches. One pays. */
import type { Usage } from "../../core/messages.ts";
import type { ModelResponse } from "../../core/pipeline/model.ts";
import { runtime } from "../../core/runtime.ts";
import { perRuntime } from "../../core/runtime-state.ts";
import { ResponsesStreamReader } from "./stream.ts";

const MAX_REMEMBERED = 5000;

/** A missing usage would be estimated. */
export const NO_USAGE: Usage = { input: 0, output: 0 };

const chargedIn = perRuntime(() => new Set<string>());

/** The response, with its usage only if nothing has been charged for it yet. */
export function chargedOnce(response: ModelResponse): ModelResponse {
  const { id, usage } = response;
  if (!id || !usage) return response;
  const charged = chargedIn(runtime);
  if (charged.has(id)) return { ...response, usage: NO_USAGE };
  charged.add(id);
  if (charged.size > MAX_REMEMBERED) charged.delete(charged.values().next().value as string);
  return response;
}

export class BackgroundStreamReader extends ResponsesStreamReader {
  /** Kept, since a call may ask for its response more than once. */
  private usage: Usage | undefined;

  override response(): ModelResponse {
    const response = super.response();
    this.usage ??= chargedOnce(response).usage;
    return { ...response, usage: this.usage };
  }
}
