import { fileURLToPath } from "node:url";
import type { HookedModule } from "../../core/patcher.ts";

function literal(path: string): string {
  return path.replaceAll(".", "\\.");
}

/** Matches the URL of any of these modules' files wherever it is installed, nested copies included. */
export function filePattern(modules: readonly HookedModule[]): RegExp {
  const files = modules.map((module) => literal(`${module.package}/${module.file}`));
  return new RegExp(`/node_modules/(?:${files.join("|")})\\.[cm]?js(?:\\?|$)`);
}

/** Matches the URL of any file of these modules' own packages, and captures the package's name. */
export function packagePattern(modules: readonly HookedModule[]): RegExp {
  const names = [...new Set(modules.map((module) => literal(module.package)))];
  return new RegExp(`/node_modules/(${names.join("|")})/(?!(?:.*/)?node_modules/)`);
}

export function packageFolder(name: string, url: string): string {
  const marker = `/node_modules/${name}`;
  return fileURLToPath(url.slice(0, url.lastIndexOf(`${marker}/`) + marker.length));
}
