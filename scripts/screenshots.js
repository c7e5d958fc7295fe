/** Retakes docs/images from the built package: the demo's trace, and the overview of a day of sample runs. */
import { execFileSync } from "node:child_process";
import { CLI, withSampleCollector } from "../test/dashboard/sample-collector.js";

await withSampleCollector(1400, async ({ env, newPage }) => {
  async function capture(name, path, selector, colorScheme) {
    const page = await newPage({ viewport: { width: 1280, height: 770 }, colorScheme });
    await page.goto(path);
    await page.waitForSelector(selector);
    await page.evaluate(() => document.fonts.ready);
    await page.screenshot({ path: `docs/images/${name}.png` });
  }
  await capture("overview", "/", ".chart", "dark");
  const output = execFileSync(process.execPath, [CLI, "demo"], { env: { ...process.env, ...env }, encoding: "utf8" });
  await capture("trace", `/traces/${output.match(/^Trace (\w+)/m)[1]}`, ".span-row", "light");
});
