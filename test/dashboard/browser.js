/** A real Chromium, for the tests and the benchmark. */
import { chromium } from "playwright-core";
import { findProgram, MissingServerError } from "../support/servers.js";

/** Without these, Chromium calls its vendor as it starts. */
const OFFLINE = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

export async function launchBrowser() {
  const executablePath = ["chromium", "chromium-browser", "google-chrome"]
    .map((name) => findProgram(name))
    .find(Boolean);
  if (!executablePath) throw new MissingServerError("Chromium is not on PATH");
  return chromium.launch({ executablePath, args: OFFLINE });
}
