import { build } from "esbuild";

const SOURCE = "dashboard";

/** Bundles the browser's side of the dashboard into dist/dashboard, and answers with the files that went into it. */
export async function buildDashboard() {
  const { metafile } = await build({
    entryPoints: {
      app: `${SOURCE}/main.tsx`,
      style: `${SOURCE}/styles/index.css`,
      index: `${SOURCE}/index.html`,
      icon: `${SOURCE}/icon.svg`,
    },
    outdir: "dist/dashboard",
    assetNames: "[name]",
    loader: { ".html": "copy", ".svg": "copy", ".woff2": "file" },
    bundle: true,
    format: "esm",
    target: ["chrome123", "firefox124", "safari17.5"],
    minify: true,
    metafile: true,
    logLevel: "warning",
  });
  return Object.keys(metafile.inputs);
}
