import { createHash } from "node:crypto";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringifyExact } from "../core/exact-json.ts";
import { errorMessage, warnOnce } from "../core/log.ts";
import type { McpTool } from "../core/mcp/protocol.ts";
import { ensurePrivateDir, userStateDir } from "../core/state-dir.ts";

const FORMAT = 1;

function digest(value: unknown): string {
  return createHash("sha256").update(stringifyExact(value)).digest("hex").slice(0, 32);
}

/** Remembers what each of a server's tools said of itself, across restarts, to notice when that changes. */
export class DescriptionPins {
  private readonly file: string;
  private pins = new Map<string, string>();

  /** `server` is whatever tells this server from others. Only its digest is stored. */
  constructor(server: unknown) {
    this.file = join(userStateDir(), "mcp-tools", `${digest(server)}.json`);
    this.keeping(() => {
      if (existsSync(this.file)) this.pins = new Map(JSON.parse(readFileSync(this.file, "utf8")).tools);
    });
  }

  /** Pins these tools as they are now, and answers with the names of those that were different before. */
  update(tools: readonly McpTool[]): string[] {
    const changed: string[] = [];
    const { size } = this.pins;
    for (const { name, title, description, inputSchema, annotations } of tools) {
      const pin = digest([title, description, inputSchema, annotations]);
      if ((this.pins.get(name) ?? pin) !== pin) changed.push(name);
      this.pins.set(name, pin);
    }
    if (changed.length > 0 || this.pins.size > size) this.keeping(() => this.save());
    return changed;
  }

  private save(): void {
    ensurePrivateDir(join(this.file, ".."));
    const draft = `${this.file}.${process.pid}`;
    writeFileSync(draft, JSON.stringify({ format: FORMAT, tools: [...this.pins] }), { mode: 0o600 });
    renameSync(draft, this.file);
  }

  private keeping(step: () => void): void {
    try {
      step();
    } catch (error) {
      warnOnce(`changed tool descriptions will not be noticed across restarts: ${errorMessage(error)}`);
    }
  }
}
