import { once } from "node:events";
import { type CollectorClient, DEFAULT_URL } from "./collector-client.ts";

/** Prints a link to a page. On a terminal, a temporary collector then goes on serving it until Ctrl-C. */
export async function showDashboard(client: CollectorClient, page: string): Promise<void> {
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
