import type { ComponentChildren, VNode } from "preact";
import type { Severity, Totals, TraceSummary } from "../../collector/api-types.ts";
import { isThumbsDown, scoreText } from "../../collector/feedback/scores.ts";
import type { RunFeedback } from "../../collector/feedback/types.ts";
import { count, plural } from "../format.ts";
import { useNow } from "./figures.tsx";
import { Icon, type IconName } from "./icon.tsx";

export type Tone = "neutral" | "good" | "info" | "warning" | "error" | "veto";

export const SEVERITY_TONES: Record<Severity, Tone> = {
  critical: "veto",
  high: "error",
  medium: "warning",
  low: "neutral",
};

/** A run that has sent nothing for this long has more likely died, or has its root in another backend. */
const QUIET_MS = 10 * 60_000;

interface BadgeProps {
  tone?: Tone;
  icon?: IconName;
  title?: string;
  children: ComponentChildren;
}

export function Badge({ tone = "neutral", icon, title, children }: BadgeProps): VNode {
  return (
    <span class={`badge ${tone}`} title={title}>
      {icon && <Icon name={icon} />}
      {children}
    </span>
  );
}

export function SeverityBadge({ severity }: { severity: Severity }): VNode {
  return <Badge tone={SEVERITY_TONES[severity]}>{severity}</Badge>;
}

function Unfinished({ since }: { since: number }): VNode {
  const isRecent = useNow(QUIET_MS / 10) - since < QUIET_MS;
  return (
    <Badge
      tone={isRecent ? "info" : "neutral"}
      icon="waiting"
      title="Its outermost span has not arrived, so its totals may grow."
    >
      {isRecent ? "In progress" : "Partial"}
    </Badge>
  );
}

function Scores({ feedback }: { feedback: readonly RunFeedback[] }): VNode {
  const isDown = feedback.some(isThumbsDown);
  return (
    <Badge tone={isDown ? "error" : "neutral"} icon="sessions" title={feedback.slice(-10).map(scoreText).join(", ")}>
      {isDown ? "Thumbs-down" : "Feedback"}
    </Badge>
  );
}

/** What went wrong in a run, or in many. */
export function Outcomes({ of: totals }: { of: Totals | TraceSummary }): VNode {
  const { vetoes, errors, findings } = totals;
  return (
    <span class="badges">
      {"open" in totals && totals.open && <Unfinished since={totals.end_ms} />}
      {vetoes > 0 && (
        <Badge tone="veto" icon="veto">
          {count(vetoes)} vetoed
        </Badge>
      )}
      {errors > 0 && (
        <Badge tone="error" icon="error">
          {plural(errors, "error")}
        </Badge>
      )}
      {findings > 0 && (
        <Badge tone="warning" icon="findings">
          {plural(findings, "finding")}
        </Badge>
      )}
      {"feedback" in totals && totals.feedback && <Scores feedback={totals.feedback} />}
    </span>
  );
}
