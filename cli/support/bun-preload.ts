import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { bunfigPreloads, PRELOAD, topLevelOf } from "../../sdk/doctor/launch.ts";

const FILE = "bunfig.toml";
const SETTING = /^(\s*preload\s*=\s*)(?:\[|(["'].*?["']))/m;

/** Makes Bun load Belay first, however it is started in this folder. */
export function addBunPreload(): void {
  if (bunfigPreloads(".")) return;
  const text = existsSync(FILE) ? new TextDecoder().decode(readFileSync(FILE)) : "";
  const changed = SETTING.test(topLevelOf(text))
    ? text.replace(SETTING, (_, key, only) => `${key}["${PRELOAD}", ${only ? `${only}]` : ""}`)
    : `preload = ["${PRELOAD}"]\n${text}`;
  writeFileSync(FILE, changed);
  console.log(`Added ${PRELOAD} to the preload of ${FILE}.`);
}
