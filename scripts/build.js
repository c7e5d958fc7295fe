import { execFileSync } from "node:child_process";
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { constants } from "./constants.js";
import { buildDashboard } from "./dashboard.js";
import { buildLibraries, builtInDebug, libraryFiles } from "./libraries.js";
import { buildTypes } from "./types.js";

const manifest = JSON.parse(readFileSync("package.json", "utf8"));

// What an install has stays outside, and all else is bundled. CONTRIBUTING.md says which package goes where.
const external = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies });

rmSync("dist", { recursive: true, force: true });

// CommonJS, because module hooks must load an instrumentation synchronously and only when it is needed.
const COMMON_JS = {
  outdir: "dist",
  outExtension: { ".js": ".cjs" },
  bundle: true,
  format: "cjs",
  platform: "node",
  target: "node20.19",
  mainFields: ["module", "main"],
  conditions: ["module"],
  // Less to parse and to keep. Names stay, for stack traces and profiles.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 500,
  metafile: true,
  logLevel: "warning",
};
const { metafile } = await build({
  ...COMMON_JS,
  entryPoints: {
    host: "sdk/host.ts",
    cli: "cli/main.ts",
    next: "sdk/next.ts",
    "sqlite-writer": "collector/database/sqlite-writer.ts",
  },
  external: [...external, "./weights.json"],
  define: await constants(),
  inject: ["core/native-promise.ts"],
  plugins: [libraryFiles, builtInDebug],
});
const libraryInputs = await buildLibraries({ ...COMMON_JS, external });

// One character beyond ASCII makes Node decode a file at half the speed, and esbuild leaves those in regular expressions.
const escaped = (text) => (text.length > 1 ? text : `\\u${text.charCodeAt(0).toString(16).padStart(4, "0")}`);
for (const file of ["dist/host.cjs", "dist/cel.cjs"]) {
  writeFileSync(file, readFileSync(file, "utf8").replace(/String\.raw`(?:\\.|[^`\\])*`|[\u0080-\uffff]/g, escaped));
}

// The detector's weights stay out of the bundle, so that start-up does not read them.
copyFileSync("detection/detector/weights.json", "dist/weights.json");

const hooksThread = await build({
  entryPoints: ["sdk/loader/hooks-thread.ts"],
  minifyWhitespace: true,
  minifySyntax: true,
  metafile: true,
  outdir: "dist",
  bundle: true,
  format: "esm",
  platform: "node",
  external,
});

/** Writes an ES module and a CommonJS one that re-export what `source` exports from the one host bundle, so all share its state. */
async function writeEntry(file, source, member) {
  const result = await build({ entryPoints: [source], format: "esm", write: false, metafile: true, outdir: "dist" });
  const names = Object.values(result.metafile.outputs)[0].exports.join(", ");
  // Node would scan all of host.cjs for export names if it were imported directly.
  writeFileSync(`dist/${member}.cjs`, `exports.api = require("./host.cjs").${member}();\n`);
  writeFileSync(file.replace(/\.js$/, "-required.cjs"), `module.exports = require("./${member}.cjs").api;\n`);
  writeFileSync(file, `import entry from "./${member}.cjs";\nexport const { ${names} } = entry.api;\n`);
}

await writeEntry("dist/index.js", "sdk/index.ts", "library");
await writeEntry("dist/instrumentations.js", "sdk/instrumentations.ts", "instrumentations");
const requireSibling = `import { createRequire } from "node:module";\ncreateRequire(import.meta.url)`;
// A plain import, which a bundler can follow.
writeFileSync("dist/register.js", 'import "./register.cjs";\n');
writeFileSync("dist/cli.js", `#!/usr/bin/env node\n${requireSibling}("./cli.cjs");\n`, { mode: 0o755 });

writeFileSync("dist/register.cjs", 'require("./host.cjs").register();\n');
writeFileSync("dist/doctor-probe.cjs", 'require("./host.cjs").probe(process.argv[2]);\n');

writeFileSync("dist/belay.schema.json", execFileSync(process.execPath, ["dist/cli.js", "init", "--schema"]));
writeFileSync("dist/openapi.json", execFileSync(process.execPath, ["dist/cli.js", "serve", "--openapi"]));

const bundledFiles = [
  ...Object.keys({ ...metafile.inputs, ...hooksThread.metafile.inputs }),
  ...libraryInputs,
  ...(await buildDashboard()),
];
const packageFolders = bundledFiles.flatMap((file) => file.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []);
// Its data is in the bundle, as the table of prices.
packageFolders.push("node_modules/@pydantic/genai-prices");
function licenceLine(folder) {
  const { license, homepage } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  return `Licence: ${license}. See ${homepage}\n`;
}
const nameOf = (folder) => folder.split("node_modules/").at(-1);
const notices = [...new Set(packageFolders)].sort().map((folder) => {
  const licence = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
  return `# ${nameOf(folder)}\n\n${licence ? readFileSync(`${folder}/${licence}`, "utf8") : licenceLine(folder)}`;
});
notices.push(`# weights.json\n\n${readFileSync("detection/detector/NOTICE", "utf8")}`);
writeFileSync("dist/THIRD_PARTY_NOTICES", notices.join("\n"));

if (process.argv.includes("--types")) buildTypes([...new Set(packageFolders.map(nameOf))]);
