import { randomUUID } from "node:crypto";
import { clientOf, TOKEN } from "../collector/support.ts";
import { startServe } from "../support/process.ts";
import { tempFolder } from "../support/temp.ts";
import { useBrowser } from "./support.ts";

/** Call it at the top of a file. */
export function useOperator() {
  const { newPage } = useBrowser();

  /** A new `belay serve`, and a page that is logged in with the operator token, `as` a role, or not at all. */
  async function open(context, { as = "operator", serve, ...pageOptions } = {}) {
    const collector = clientOf((await startServe(tempFolder(), serve)).url);
    async function visit(token, more) {
      const page = await newPage(context, { baseURL: collector.url, ...more });
      if (token) await page.request.post("/api/login", { data: { token } });
      return page;
    }
    async function hold({ args = "{}", ...ask } = {}) {
      const id = randomUUID();
      const body = { tool: "pay", arguments: args, reasons: ["args.amount > 100"], timeout_ms: 600_000, ...ask };
      await fetch(`${collector.url}/v1/approvals/${id}`, { method: "PUT", body: JSON.stringify(body) });
      return id;
    }
    const named = async () =>
      (await (await collector.operate("POST", "/api/operators", { name: "Dana", role: as })).json()).token;
    const token = as && (as === "operator" ? TOKEN : await named());
    const page = await visit(token, pageOptions);
    return { ...collector, page, token, visit, hold, shows: (text) => page.getByText(text).first().waitFor() };
  }

  return { open };
}
