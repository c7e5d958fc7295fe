/** `belay-otel/next`: makes a standalone build of Next.js carry Belay and the policy. */
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, relative } from "node:path";
import { findPolicyFile } from "../policy/find.ts";

interface NextConfig {
  serverExternalPackages?: string[];
  outputFileTracingIncludes?: Record<string, string[]>;
}

/** The folders of an installed package and of all that it depends on. */
function withDependencies(root: string): string[] {
  const folders = new Set([root]);
  for (const folder of folders) {
    const manifest = join(folder, "package.json");
    const { dependencies, optionalDependencies } = JSON.parse(readFileSync(manifest, "utf8"));
    for (const name of Object.keys({ ...dependencies, ...optionalDependencies })) {
      const candidates = createRequire(manifest).resolve.paths(`${name}/`) ?? [];
      const found = candidates.map((each) => join(each, name)).find((each) => existsSync(each));
      if (found) folders.add(realpathSync(found));
    }
  }
  return [...folders];
}

/**
 * Adds Belay and `belay.yaml` to the files that `output: "standalone"` copies. Nothing imports either, so Next.js would
 * leave them out.
 *
 * @example
 * export default withBelay({ output: "standalone" });
 */
export function withBelay<Config extends object>(config: Config & NextConfig = {} as Config): Config {
  if (typeof config === "function") throw new TypeError("withBelay takes an object. Call it inside your function.");
  const packages = withDependencies(dirname(__dirname)).map((folder) => join(folder, "**", "*"));
  const files = [...packages, findPolicyFile() ?? []].flat().map((path) => relative(".", path).replaceAll("\\", "/"));
  const includes = config.outputFileTracingIncludes;
  return {
    ...config,
    serverExternalPackages: [...(config.serverExternalPackages ?? []), "belay-otel"],
    outputFileTracingIncludes: { ...includes, "/**": [...(includes?.["/**"] ?? []), ...files] },
  };
}
