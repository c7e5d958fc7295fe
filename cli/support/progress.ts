const QUIET_MS = 1000;
const INTERVAL_MS = { terminal: 100, log: 5000 };

/** Tells how far a long job is, on stderr. A job that ends within a second prints nothing. */
export class Progress {
  private dueAt = performance.now() + QUIET_MS;
  private shown = false;

  show(text: string): void {
    if (performance.now() < this.dueAt) return;
    const { isTTY } = process.stderr;
    process.stderr.write(isTTY ? `\r${text}\x1b[K` : `${text}\n`);
    this.dueAt = performance.now() + (isTTY ? INTERVAL_MS.terminal : INTERVAL_MS.log);
    this.shown = true;
  }

  end(): void {
    if (this.shown && process.stderr.isTTY) process.stderr.write("\r\x1b[K");
  }
}
