import { Command } from "commander";
import { ConfigurationError } from "../core/errors.ts";
import { errorMessage, exitMisconfigured, warn } from "../core/log.ts";
import { VERSION } from "../core/version.ts";
import { approvalsCommand } from "./commands/approvals.ts";
import { demoCommand } from "./commands/demo.ts";
import { diffCommand } from "./commands/diff.ts";
import { doctorCommand } from "./commands/doctor.ts";
import { eraseCommand } from "./commands/erase.ts";
import { initCommand } from "./commands/init.ts";
import { keysCommand } from "./commands/keys.ts";
import { ledgerCommand } from "./commands/ledger.ts";
import { mcpCommand } from "./commands/mcp.ts";
import { operatorsCommand } from "./commands/operators.ts";
import { proxyCommand } from "./commands/proxy.ts";
import { receiptsCommand } from "./commands/receipts.ts";
import { replayCommand } from "./commands/replay.ts";
import { runCommand } from "./commands/run.ts";
import { serveCommand } from "./commands/serve.ts";
import { resumeCommand, stopCommand } from "./commands/stop.ts";
import { testCommand } from "./commands/test.ts";
import { tracesCommand } from "./commands/traces.ts";

// A command imports what it needs inside its action, so that none pays for another.
const COMMANDS: readonly (() => Command)[] = [
  demoCommand,
  initCommand,
  runCommand,
  doctorCommand,
  serveCommand,
  tracesCommand,
  diffCommand,
  replayCommand,
  testCommand,
  keysCommand,
  operatorsCommand,
  ledgerCommand,
  receiptsCommand,
  approvalsCommand,
  stopCommand,
  resumeCommand,
  eraseCommand,
  mcpCommand,
  proxyCommand,
];

const program = new Command("belay")
  .description("Trace AI agents, and stop their bad tool calls.")
  .version(VERSION)
  .enablePositionalOptions();
for (const command of COMMANDS) program.addCommand(command());

// A reader such as `head` may close the pipe early.
process.stdout.on("error", () => process.exit());

program.parseAsync().catch((error: unknown) => {
  if (error instanceof ConfigurationError) exitMisconfigured(error.message);
  warn(errorMessage(error));
  process.exit(1);
});
