/** Severe findings, late decisions and notices go to webhooks through a table, so that a crash or an outage loses none. */

import { createHmac } from "node:crypto";
import { ConfigurationError } from "../core/errors.ts";
import { errorType, warn } from "../core/log.ts";
import { envText } from "../core/settings.ts";
import type { ApprovalAsk } from "../guards/tools/approval/wire.ts";
import { lateDecision } from "./approvals/notices.ts";
import { statusOf, tableIn } from "./approvals/rows.ts";
import { addDeliveries, claimDeliveries, type Delivery, removeDelivery, retryDelivery } from "./control/deliveries.ts";
import type { Findings } from "./control/findings.ts";
import { approvalPath, tracePath } from "./dashboard-paths.ts";
import type { Database } from "./database/database.ts";
import type { FindingRow } from "./database/tables.ts";
import { derivedId } from "./ids.ts";
import { bodyOf, heldCall, type Notice, type Occasion, spentLimit } from "./notices/notice.ts";
import { claim, idOf, isQuiet } from "./notices/once.ts";
import { inert } from "./notices/slack.ts";
import type { SpanRecord } from "./span.ts";

const TIMEOUT_MS = 5000;
/** The wait doubles from a second, so the attempts span about 18 hours. */
const MAX_ATTEMPTS = 17;
const AT_ONCE = 20;

export class Webhooks {
  private readonly db: Database;
  private readonly findings: Findings;
  /** By a digest of the URL, which may itself hold a secret. */
  private readonly targets: Map<string, URL>;
  private readonly secret: string;

  constructor(db: Database, findings: Findings, urls: readonly URL[], secret: string) {
    this.db = db;
    this.findings = findings;
    this.targets = new Map(urls.map((url) => [derivedId(16, url.href), url]));
    this.secret = secret;
  }

  async enqueue(tx: Database, findings: readonly FindingRow[]): Promise<void> {
    const severe = findings.filter(({ severity }) => severity === "high" || severity === "critical");
    const due_ms = Date.now();
    const deliveries = severe.flatMap(({ id }) =>
      [...this.targets.keys()].map((target) => ({ id: `${id}_${target}`, target, finding: id, attempts: 0, due_ms })),
    );
    await addDeliveries(tx, deliveries);
  }

  /** `due_ms` leaves a call that is still waiting the time to take the decision. */
  async enqueueDecision(tx: Database, approval: string, due_ms: number): Promise<void> {
    const rest = { finding: "", approval, attempts: 0, due_ms };
    const deliveries = [...this.targets.keys()].map((target) => ({ id: `${approval}_${target}`, target, ...rest }));
    await addDeliveries(tx, deliveries);
  }

  enqueueHeld(tx: Database, approval: string, ask: ApprovalAsk): Promise<void> {
    return this.enqueueNotice(tx, `held-${approval}`, heldCall(approval, ask), approval);
  }

  /** Tells of each budget and quota that these spans found spent. */
  async noticeLimits(spans: readonly SpanRecord[]): Promise<void> {
    const occasions = spans.flatMap((span) => spentLimit(span) ?? []);
    const first = new Map(occasions.toReversed().map((occasion) => [idOf(occasion), occasion]));
    for (const occasion of first.values()) await this.noticeOnce(occasion);
  }

  async noticeOnce(occasion: Occasion): Promise<void> {
    if (await isQuiet(this.db, occasion)) return;
    await this.db.transaction().execute(async (tx) => {
      if (await claim(tx, occasion)) await this.enqueueNotice(tx, `${idOf(occasion)}-${Date.now()}`, occasion.notice);
    });
  }

  private enqueueNotice(tx: Database, id: string, notice: Notice, approval: string | null = null): Promise<void> {
    const rest = { finding: "", approval, notice: JSON.stringify(notice), attempts: 0, due_ms: Date.now() };
    return addDeliveries(
      tx,
      [...this.targets.keys()].map((target) => ({ id: `${id}_${target}`, target, ...rest })),
    );
  }

  /** Sends some that are due, and answers whether more may be. Links begin with `dashboardUrl`. */
  async deliver(dashboardUrl: string): Promise<boolean> {
    const claimed = await claimDeliveries(this.db, this.targets.keys(), AT_ONCE);
    await Promise.all(claimed.map((delivery) => this.settle(delivery, dashboardUrl)));
    return claimed.length === AT_ONCE;
  }

  /** Answers nothing if there is no longer anything to tell. */
  private async messageOf(delivery: Delivery, dashboardUrl: string): Promise<object | undefined> {
    if (delivery.notice) {
      // After an outage, nobody needs to hear of a call that has been decided since.
      if (delivery.approval && delivery.attempts > 0 && !(await this.isPending(delivery.approval))) return undefined;
      return bodyOf(JSON.parse(delivery.notice), dashboardUrl);
    }
    if (delivery.approval) {
      const approval = await lateDecision(this.db, delivery.approval);
      return (
        approval && {
          type: "approval",
          text: `Belay: a call to ${inert(approval.tool)} was ${approval.status}. ${dashboardUrl}${approvalPath(approval.id)}`,
          approval,
        }
      );
    }
    const [finding] = (await this.findings.find({ ids: [delivery.finding] }, { limit: 1 })).findings;
    if (!finding) return undefined;
    const link = dashboardUrl + tracePath(finding.trace_id, finding.span_id);
    return {
      type: "finding",
      text: `Belay: ${finding.severity} finding in trace ${finding.trace_id}. ${link}`,
      finding,
    };
  }

  private async isPending(approval: string): Promise<boolean> {
    const query = tableIn(this.db).selectFrom("approvals").select(["status", "expires_ms", "digest"]);
    const row = await query.where("id", "=", approval).executeTakeFirst();
    return row !== undefined && statusOf(row) === "pending";
  }

  private async settle(delivery: Delivery, dashboardUrl: string): Promise<void> {
    const { id, target, finding, approval, attempts } = delivery;
    const url = this.targets.get(target) as URL;
    const message = await this.messageOf(delivery, dashboardUrl);
    const fault = message && (await this.post(url, id, JSON.stringify(message)));
    if (fault && attempts + 1 < MAX_ATTEMPTS) {
      if (attempts === 0) warn(`the webhook at ${url.host} failed (${fault}), and will be tried again.`);
      return retryDelivery(this.db, delivery, Date.now() + 1000 * 2 ** attempts);
    }
    const subject = approval ? `approval ${approval}` : finding ? `finding ${finding}` : "a notice";
    if (fault) warn(`gave up sending ${subject} to the webhook at ${url.host} (${fault}).`);
    await removeDelivery(this.db, delivery);
  }

  /** Answers with what went wrong, if anything. */
  private async post(url: URL, id: string, body: string): Promise<string | undefined> {
    const sign = (text: string): string => `sha256=${createHmac("sha256", this.secret).update(text).digest("hex")}`;
    const timestamp = String(Math.floor(Date.now() / 1000));
    const headers = {
      "content-type": "application/json",
      "x-belay-delivery": id,
      "x-belay-timestamp": timestamp,
      "x-belay-signature": sign(`${timestamp}.${body}`),
      "x-mimori-signature": sign(body),
    };
    try {
      const signal = AbortSignal.timeout(TIMEOUT_MS);
      const response = await fetch(url, { method: "POST", headers, body, redirect: "manual", signal });
      await response.body?.cancel();
      return response.ok ? undefined : `HTTP ${response.status}`;
    } catch (error) {
      return errorType((error as Error).cause ?? error);
    }
  }
}

/** Answers nothing where no webhook is named. */
export function webhooksFor(db: Database, findings: Findings, addresses: readonly string[] = []): Webhooks | undefined {
  if (addresses.length === 0) return undefined;
  const secret = envText("BELAY_WEBHOOK_SECRET");
  if (!secret) throw new ConfigurationError("set BELAY_WEBHOOK_SECRET, with which webhooks are signed.");
  const urls = addresses.map((address) => {
    const url = URL.canParse(address) ? new URL(address) : undefined;
    if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url;
    throw new ConfigurationError("a webhook must be an http:// or https:// URL with no user name or password.");
  });
  return new Webhooks(db, findings, urls, secret);
}
