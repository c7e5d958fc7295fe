import { processWide } from "../core/runtime.ts";
import { FRAMEWORKS } from "../instrumentations/catalog.ts";
import { interceptImports } from "./loader/esm.ts";
import { hookModules } from "./loader/hooks.ts";
import { start } from "./start.ts";
import { apiFallbackModules } from "./tracing/api-fallback.ts";

/** What `--import belay-otel/register` does. */
export function register(): void {
  processWide("registered", () => {
    const { tracing } = start();
    const modules = [...apiFallbackModules(tracing.fallbacks), ...FRAMEWORKS.flatMap((framework) => framework.modules)];
    hookModules(modules, () => true);
    interceptImports(modules);
  });
}
