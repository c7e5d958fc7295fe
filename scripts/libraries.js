// Bundled packages that not every process needs. Each is a file of its own, which loads far faster than its package's
// dozens, and only when it is first required.
import { build } from "esbuild";

const FILES = {
  zod: "zod",
  yaml: "yaml",
  "@marcbachmann/cel-js": "cel",
  "@redis/client": "redis",
  "lru-cache": "lru-cache",
  "openid-client": "openid-client",
  "@smithy/eventstream-codec": "aws-event-stream",
  "@smithy/signature-v4": "aws-signature",
  "@opentelemetry/instrumentation": "otel-instrumentation",
  "@opentelemetry/exporter-trace-otlp-http": "otel-exporter",
  "@opentelemetry/otlp-transformer": "otel-transformer",
};

/** Half of zod is its messages in other languages. English does not come through this list. */
const withoutLocales = {
  name: "without-locales",
  setup: ({ onLoad }) => onLoad({ filter: /zod[\\/]v4[\\/]locales[\\/]index\.js$/ }, () => ({ contents: "export {}" })),
};

/** Makes a bundle take those libraries from their files. */
export const libraryFiles = {
  name: "library-files",
  setup: ({ onResolve }) =>
    onResolve({ filter: new RegExp(`^(${Object.keys(FILES).join("|")})$`) }, ({ path }) => ({
      path: `./${FILES[path]}.cjs`,
      external: true,
    })),
};

/** require-in-the-middle logs through `debug`, which would load the terminal's modules and search for a colour library. */
export const builtInDebug = {
  name: "built-in-debug",
  setup: ({ onLoad }) =>
    onLoad({ filter: /node_modules[\\/]debug[\\/]src[\\/]index\.js$/ }, () => ({
      contents: 'module.exports = require("node:util").debuglog;',
    })),
};

/** Answers with the source files that went in. */
export async function buildLibraries(options) {
  const entryPoints = Object.entries(FILES).map(([name, file]) => ({ in: name, out: file }));
  const { metafile } = await build({ ...options, entryPoints, plugins: [withoutLocales, builtInDebug] });
  return Object.keys(metafile.inputs);
}
