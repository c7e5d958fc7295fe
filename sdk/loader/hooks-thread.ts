/** The module hooks for a Node that runs them on a thread of their own. */
import { createRequire, type InitializeHook, type LoadHook, type ResolveHook } from "node:module";
import { pathToFileURL } from "node:url";
import type { MessagePort } from "node:worker_threads";
import type { HookedModule } from "../../core/patcher.ts";
import { runtime } from "../../core/runtime.ts";
import type { Mode } from "../../core/settings.ts";
import { ImportRoutes } from "./import-routes.ts";
import { packageWatcher } from "./watch-packages.ts";
import { type HookFactory, type WrappingHooks, wrappingHooks } from "./wrapping-hooks.ts";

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
/** Loaded when a module first needs a wrapper. Many frameworks have none that does. */
let wrapping: WrappingHooks | undefined;

export const initialize: InitializeHook<HooksData> = (data) => {
  runtime.enforcement = { mode: data.mode, guards: [] };
  routes = new ImportRoutes(data.hooked, packageWatcher(data.frameworks));
  importers = data.importers;
};

export const resolve: ResolveHook = async (specifier, context, next) => {
  const noting: typeof next = async (...args) => routes.resolved(await next(...args), context);
  if (!wrapping) {
    const plain = await noting(specifier, context);
    if (!routes.isWrapped(plain.url)) return plain;
    // @ts-expect-error: this entry point ships no types
    const factory: HookFactory = await import("import-in-the-middle/create-hook.mjs");
    const entry = createRequire(import.meta.url).resolve("import-in-the-middle/hook.mjs");
    wrapping ??= wrappingHooks(factory, pathToFileURL(entry).href, routes);
  }
  const resolved = await wrapping.resolve(specifier, context, noting);
  if (routes.isWrapped(resolved.url)) importers.postMessage(context.parentURL);
  return resolved;
};

export const load: LoadHook = async (url, context, next) =>
  routes.loaded(url, await (wrapping ? wrapping.load(url, context, next) : next(url, context)));
