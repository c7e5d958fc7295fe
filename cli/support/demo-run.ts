import { once } from "node:events";
import { tracePath } from "../../collector/dashboard/paths.ts";
import { type CollectorClient, DEFAULT_URL } from "./collector-client.ts";
import { type Launch, runTraced } from "./traced-run.ts";

/** Runs a demo, and links to its last trace. On a terminal, a temporary collector then serves it until Ctrl-C. */
export async function runDemo(client: CollectorClient, launch: Launch): Promise<void> {
  const { exitCode, traceIds } = await runTraced(client, launch);
  process.exitCode = exitCode;
  const last = traceIds.at(-1);
  if (exitCode === 0 && last) await showDashboard(client, tracePath(last));
}

async function showDashboard(client: CollectorClient, page: string): Promise<void> {
  const { isLoopback } = await import("../../collector/access/middleware.ts");
  const interactive = process.stdout.isTTY;
  // Output that is not a terminal may be a log, which is no place for a way into another machine's collector.
  if (!interactive && !isLoopback(new URL(client.url).hostname)) {
    return console.log(`\nSee it in the dashboard:\n  ${client.url}${page}`);
  }
  const link = await client.loginLink(page);
  if (client.temporary && !interactive) {
    // The link's code is in this user's store, which is the one that `belay serve` opens.
    const later = link.replace(client.url, DEFAULT_URL);
    return console.log(
      `\nTo see it in the dashboard, run "belay serve" and open this link, which logs you in once:\n  ${later}`,
    );
  }
  const stopped = client.temporary && Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
  if (stopped) console.log('\nServing the dashboard until Ctrl-C. "belay serve" opens it again later.');
  console.log(`\nSee it in the dashboard, with this link that logs you in once:\n  ${link}`);
  await stopped;
}
