/** The module hooks for a Node that runs them on a thread of their own. */
import type { InitializeHook, LoadHook, ResolveHook } from "node:module";
import type { MessagePort } from "node:worker_threads";
// @ts-expect-error: this entry point ships no types
import * as intercept from "import-in-the-middle/hook.mjs";
import type { HookedModule } from "../../core/patcher.ts";
import { runtime } from "../../core/runtime.ts";
import type { Mode } from "../../core/settings.ts";
import { ImportRoutes } from "./import-routes.ts";
import { packageWatcher } from "./watch-packages.ts";

export interface HooksData {
  /** Without their `patch`, which stays on the app's thread. */
  readonly hooked: readonly HookedModule[];
  readonly frameworks: readonly HookedModule[];
  readonly mode: Mode;
  /** Takes the URL of each module that is given a wrapper. */
  readonly importers: MessagePort;
}

let routes: ImportRoutes;
let importers: MessagePort;

export const initialize: InitializeHook<HooksData> = (data) => {
  runtime.enforcement = { mode: data.mode, guards: [] };
  routes = new ImportRoutes(data.hooked, packageWatcher(data.frameworks));
  importers = data.importers;
  return intercept.initialize({ shouldInclude: routes.isWrapped });
};

export const resolve: ResolveHook = async (specifier, context, next) => {
  const noting: typeof next = async (...args) => routes.resolved(await next(...args), context);
  const resolved = await intercept.resolve(specifier, context, noting);
  if (routes.isWrapped(resolved.url)) importers.postMessage(context.parentURL);
  return resolved;
};

export const load: LoadHook = async (url, context, next) =>
  routes.loaded(url, await intercept.load(url, context, next));
