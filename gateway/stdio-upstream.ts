import spawn from "cross-spawn";
import { envWithoutOperatorSecrets, shellExitCode } from "../core/child-process.ts";
import { warn } from "../core/log.ts";
import { readLines } from "./lines.ts";
import { type Connect, MAX_MESSAGE_BYTES } from "./message.ts";

/** How long a server gets after its input closes, and again after SIGTERM. */
const GRACE_MS = 1000;

/** A server that runs as a child process. Its stderr is the gateway's own. */
export function stdioUpstream(command: string, args: readonly string[]): Connect {
  return (receive) => {
    const child = spawn(command, args, { env: envWithoutOperatorSecrets(), stdio: ["pipe", "pipe", "inherit"] });
    const { stdin, stdout } = child as typeof child & { stdin: NodeJS.WriteStream; stdout: NodeJS.ReadStream };
    // A write to a server that has gone fails, and `ended` reports why.
    stdin.on("error", () => {});
    readLines(stdout, receive, () => {
      warn(`the server sent a message of over ${MAX_MESSAGE_BYTES} bytes, so it is being stopped.`);
      child.kill("SIGKILL");
    });
    // The server's own children can keep its output open after it has gone.
    child.on("exit", () => setTimeout(() => stdout.destroy(), GRACE_MS).unref());
    const ended = shellExitCode(child, command, "close");
    return {
      ended,
      send: ({ text }) => void stdin.write(`${text}\n`),
      async close() {
        stdin.end();
        setTimeout(() => child.kill("SIGTERM"), GRACE_MS).unref();
        setTimeout(() => child.kill("SIGKILL"), 2 * GRACE_MS).unref();
        await ended;
      },
    };
  };
}
