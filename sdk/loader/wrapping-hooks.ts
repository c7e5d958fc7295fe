import type { LoadFnOutput, LoadHook, ResolveFnOutput, ResolveHook, ResolveHookContext } from "node:module";
import type { ImportRoutes } from "./import-routes.ts";

type SyncHook<Context, Result> = (
  name: string,
  context: Context,
  next: (name: string, context: Context) => Result,
) => Result;

/** Node 20's types lack these. */
export interface SyncHooks {
  resolve: SyncHook<ResolveHookContext, ResolveFnOutput>;
  load: SyncHook<unknown, LoadFnOutput>;
}

export interface WrappingHooks {
  resolve: ResolveHook;
  load: LoadHook;
  resolveSync: SyncHooks["resolve"];
  loadSync: SyncHooks["load"];
  applyOptions(options: { shouldInclude(url: string): boolean }): void;
}

/** `import-in-the-middle/create-hook.mjs`, which ships no types. */
export interface HookFactory {
  createHook(entry: { url: string }): WrappingHooks;
}

/**
 * Hooks of import-in-the-middle that are Belay's alone. Its ready-made ones take one set of options a process, so Belay
 * and an app that registers them too would each undo the other. `entryUrl` is that of its `hook.mjs`.
 */
export function wrappingHooks({ createHook }: HookFactory, entryUrl: string, routes: ImportRoutes): WrappingHooks {
  const hooks = createHook({ url: entryUrl });
  hooks.applyOptions({ shouldInclude: routes.isWrapped });
  return hooks;
}
