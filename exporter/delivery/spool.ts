import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { basename, join } from "node:path";
import { ensurePrivateDir } from "../../core/state-dir.ts";
import { hasCredentials, hashOf, replacedKeys } from "./key-rotation.ts";
import { frameOf, parseFrames } from "./spool-file.ts";
import type { Destination, Payload } from "./types.ts";

export interface SpoolSettings {
  /** Holds one folder a destination. */
  readonly root: string;
  readonly maxBytes: number;
  /** A file is sent as one request, so it holds no more than a batch may. */
  readonly maxFileSpans: number;
}

/** A file that this thread is sending. */
export interface Claim {
  readonly payload: Payload;
  /** Spans in it that cannot be sent, and why. */
  readonly lost: { readonly count: number; readonly reason: string } | undefined;
  remove(): void;
  putBack(): void;
}

const MAX_FILE_BYTES = 1_000_000;
const MAX_FILES = 10_000;
const MAX_AGE_MS = 7 * 86_400_000;
/** After this, a claim counts as left behind even if its process id is in use, as it is in a restarted container. */
const CLAIM_MS = 120_000;
/** Other processes fill and empty the folder too. */
const RECOUNT_MS = 5000;
/** `<time>-<random>.v1`, and while it is being sent, `<time>-<random>.v1.<pid>`. */
const FILE_NAME = /^(\d+)-[\w-]+\.v1(?:\.(\d+))?$/;

export function newName(): string {
  return `${Date.now()}-${randomUUID()}.v1`;
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

export const isSpoolFile = (name: string): boolean => FILE_NAME.test(name);

export function isBeingSent(path: string): boolean {
  const [, time, owner] = basename(path).match(FILE_NAME) ?? [];
  return owner !== undefined && Date.now() - Number(time) < CLAIM_MS && isRunning(Number(owner));
}

/** For steps that another process may have made needless, or that a read-only disk refuses. */
function ignoreErrors<Result>(step: () => Result): Result | undefined {
  try {
    return step();
  } catch {
    return undefined;
  }
}

function namesIn(folder: string): string[] {
  return (fs.existsSync(folder) && ignoreErrors(() => fs.readdirSync(folder))) || [];
}

/** Payloads on disk for one destination. Processes share it with no lock: a rename decides who sends a file. */
export class Spool {
  private readonly settings: SpoolSettings;
  private readonly folder: string;
  private readonly destination: Destination;
  private hasNotedKey = false;
  private open: { path: string; bytes: number; count: number } | undefined;
  private usage = { bytes: 0, files: 0, countedAt: 0 };
  private listed: string[] = [];
  /** The names of the files that this thread is sending. */
  private readonly held = new Set<string>();

  constructor(settings: SpoolSettings, destination: Destination) {
    const { url, protocol, headers, tls } = destination;
    this.settings = settings;
    this.destination = destination;
    // Credentials often choose the tenant, so each set has a folder of its own.
    this.folder = join(settings.root, hashOf([url, protocol, Object.entries(headers).sort(), tls?.cert]));
  }

  /** Takes over the files that were spooled under a key which this destination's has replaced. */
  adoptRotated(): void {
    const { destination, settings } = this;
    this.hasNotedKey = true;
    if (destination.service === undefined || !hasCredentials(destination)) return;
    for (const [old, { pid }] of ignoreErrors(() => replacedKeys(settings.root, basename(this.folder), destination)) ??
      []) {
      const folder = join(settings.root, old);
      ignoreErrors(() => {
        // A process that still runs under the old key keeps trying its files, which renames them.
        if (pid !== process.pid && isRunning(pid) && Date.now() - fs.statSync(folder).mtimeMs < CLAIM_MS) return;
        for (const name of namesIn(folder).filter(isSpoolFile)) {
          fs.renameSync(join(folder, name), join(ensurePrivateDir(this.folder), name));
        }
      });
    }
  }

  /** Answers with the reason if the payload could not be kept. */
  append(payload: Payload): string | undefined {
    if (!this.hasNotedKey) this.adoptRotated();
    if (this.isFull(payload.body.length)) return "the spool is full";
    try {
      if (!this.extend(payload)) {
        this.open = { path: join(ensurePrivateDir(this.folder), newName()), bytes: 0, count: 0 };
        this.usage.files++;
        if (!this.write(this.open, payload, "wx")) return this.append(payload);
      }
      return undefined;
    } catch (error) {
      this.open = undefined;
      return `the spool cannot be written: ${(error as NodeJS.ErrnoException).code ?? "the disk is full"}`;
    }
  }

  hasFiles(): boolean {
    return namesIn(this.folder).some(isSpoolFile);
  }

  /** Frees the files that this process's other threads were sending, because it is about to end. */
  releaseThreadsClaims(): void {
    for (const name of namesIn(this.folder).filter(
      (each) => each.endsWith(`.v1.${process.pid}`) && !this.held.has(each),
    )) {
      ignoreErrors(() => fs.renameSync(join(this.folder, name), join(this.folder, newName())));
    }
  }

  /** Claims the oldest free file. */
  take(): Claim | undefined {
    const known = this.takeListed();
    if (known) return known;
    this.listed = namesIn(this.folder).sort().reverse();
    return this.takeListed();
  }

  private takeListed(): Claim | undefined {
    for (let name = this.listed.pop(); name; name = this.listed.pop()) {
      if (!isSpoolFile(name) || isBeingSent(name)) continue;
      const claim = ignoreErrors(() => this.claim(name));
      if (claim) return claim;
    }
    return undefined;
  }

  /** True only for the first process that asks, as long as the spool lasts. */
  isFirstToReport(): boolean {
    const marker = join(this.folder, "reported");
    if (fs.existsSync(marker)) return false;
    ignoreErrors(() => fs.writeFileSync(marker, "", { mode: 0o600 }));
    return true;
  }

  /** Removes the old files of other destinations, such as one whose address was changed. Answers with their span count. */
  sweep(): number {
    const isOld = (path: string): boolean => fs.statSync(path).mtimeMs < Date.now() - MAX_AGE_MS;
    let count = 0;
    for (const folder of namesIn(this.settings.root).map((name) => join(this.settings.root, name))) {
      if (folder === this.folder || !ignoreErrors(() => isOld(folder))) continue;
      for (const name of namesIn(folder).filter(isSpoolFile)) {
        ignoreErrors(() => {
          const { payload } = parseFrames(fs.readFileSync(join(folder, name)));
          fs.unlinkSync(join(folder, name));
          count += payload.count;
        });
      }
      ignoreErrors(() => fs.rmdirSync(folder));
    }
    return count;
  }

  private claim(name: string): Claim {
    const claimed = `${newName()}.${process.pid}`;
    const path = join(this.folder, claimed);
    fs.renameSync(join(this.folder, name), path);
    const { mtimeMs, size } = fs.statSync(path);
    const expired = mtimeMs < Date.now() - MAX_AGE_MS;
    const { payload, torn } = parseFrames(fs.readFileSync(path));
    const damage = torn > 0 ? { count: torn, reason: "a spool file was damaged" } : undefined;
    this.held.add(claimed);
    return {
      payload: expired ? { body: new Uint8Array(), count: 0 } : payload,
      lost: expired ? { count: payload.count + torn, reason: "they waited for 7 days" } : damage,
      remove: () => {
        this.held.delete(claimed);
        ignoreErrors(() => fs.unlinkSync(path));
        this.usage.bytes -= size;
        this.usage.files--;
      },
      // Under a new name it goes to the back, so that a file which keeps failing holds up no other.
      putBack: () => {
        this.held.delete(claimed);
        ignoreErrors(() => fs.renameSync(path, join(this.folder, newName())));
      },
    };
  }

  private extend(payload: Payload): boolean {
    const { open } = this;
    if (!open || open.bytes + payload.body.length > MAX_FILE_BYTES) return false;
    if (open.count + payload.count > this.settings.maxFileSpans) return false;
    return ignoreErrors(() => this.write(open, payload, fs.constants.O_WRONLY | fs.constants.O_APPEND)) ?? false;
  }

  /** False if the file was claimed meanwhile, since its sender may have read it before this frame was in it. */
  private write(file: NonNullable<Spool["open"]>, payload: Payload, flags: string | number): boolean {
    const frame = frameOf(payload);
    const size = frame.reduce((sum, part) => sum + part.length, 0);
    const descriptor = fs.openSync(file.path, flags, 0o600);
    try {
      if (fs.writevSync(descriptor, frame) < size) throw new Error("short write");
    } catch (error) {
      fs.ftruncateSync(descriptor, file.bytes);
      if (file.bytes === 0) fs.unlinkSync(file.path);
      throw error;
    } finally {
      fs.closeSync(descriptor);
    }
    file.bytes += size;
    file.count += payload.count;
    this.usage.bytes += size;
    return fs.existsSync(file.path);
  }

  private isFull(moreBytes: number): boolean {
    if (Date.now() - this.usage.countedAt > RECOUNT_MS) {
      const sizes = namesIn(this.folder).map(
        (name) => ignoreErrors(() => fs.statSync(join(this.folder, name)).size) ?? 0,
      );
      this.usage = { bytes: sizes.reduce((sum, size) => sum + size, 0), files: sizes.length, countedAt: Date.now() };
    }
    return this.usage.bytes + moreBytes > this.settings.maxBytes || this.usage.files >= MAX_FILES;
  }
}
