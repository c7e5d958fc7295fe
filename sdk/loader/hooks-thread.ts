/** The module hooks for a Node that runs them on a thread of their own. */
import type { InitializeHook, ResolveHook } from "node:module";
// @ts-expect-error: this entry point ships no types
import * as intercept from "import-in-the-middle/hook.mjs";
import type { HookedModule } from "../../core/patcher.ts";
import { runtime } from "../../core/runtime.ts";
import type { Mode } from "../../core/settings.ts";
import { filePattern } from "./patterns.ts";
import { packageWatcher } from "./watch-packages.ts";

export interface HooksData {
  /** Without their `patch`, which stays on the app's thread. */
  readonly hooked: readonly HookedModule[];
  readonly frameworks: readonly HookedModule[];
  readonly mode: Mode;
}

let loading: (url: string) => void;

export const initialize: InitializeHook<HooksData> = ({ hooked, frameworks, mode }) => {
  runtime.enforcement = { mode, guards: [] };
  loading = packageWatcher(frameworks);
  return intercept.initialize({ include: [filePattern(hooked)] });
};

export const resolve: ResolveHook = async (specifier, context, next) => {
  const resolved = await intercept.resolve(specifier, context, next);
  loading(resolved.url);
  return resolved;
};

export const load: unknown = intercept.load;
