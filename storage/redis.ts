import { ConfigurationError } from "../core/errors.ts";
import { warnOnce } from "../core/log.ts";

interface Client {
  readonly isOpen: boolean;
  sendCommand(args: readonly string[]): Promise<unknown>;
  ref(): void;
  unref(): void;
  destroy(): void;
}

/** A key that Redis forgets would let an effect run again. */
async function checkDurability(client: Client): Promise<void> {
  // An account may lack the right to ask.
  const info = String(await client.sendCommand(["INFO"]).catch(() => ""));
  if (/^maxmemory_policy:allkeys/m.test(info) && !/^maxmemory:0\s/m.test(info)) {
    throw new ConfigurationError('This Redis evicts keys when it is full. Set its maxmemory-policy to "noeviction".');
  }
  if (/^aof_enabled:0/m.test(info)) {
    warnOnce('this Redis has no append-only file, so a restart of it forgets recent calls. Set "appendonly yes".');
  }
}

/** One connection, made on first use and again after a failure. While idle, it does not keep the process alive. */
export class Redis {
  private readonly url: string;
  private readonly timeoutMs: number;
  private client: Client | undefined;
  private ready: Promise<void> | undefined;
  private pending = 0;

  constructor(url: string, timeoutMs: number) {
    this.url = url;
    this.timeoutMs = timeoutMs;
  }

  async send<Reply>(...args: string[]): Promise<Reply> {
    const client = this.client?.isOpen ? this.client : this.connect();
    // Closing the connection rejects all that waits on it, which the client's own timeout does not.
    const timer = setTimeout(() => client.isOpen && client.destroy(), this.timeoutMs);
    if (this.pending++ === 0) client.ref();
    try {
      await this.ready;
      return (await client.sendCommand(args)) as Reply;
    } finally {
      clearTimeout(timer);
      if (--this.pending === 0) this.client?.unref();
    }
  }

  close(): void {
    if (this.client?.isOpen) this.client.destroy();
  }

  private connect(): Client {
    const client = (require("@redis/client") as typeof import("@redis/client")).createClient({
      url: this.url,
      RESP: 2,
      socket: { reconnectStrategy: false },
      commandOptions: { timeout: undefined },
    });
    // The commands in flight report the failure. With no listener, the event would end the process.
    client.on("error", () => {});
    this.client = client;
    this.ready = client.connect().then(() => checkDurability(client));
    this.ready.catch(() => client.isOpen && client.destroy());
    return client;
  }
}
