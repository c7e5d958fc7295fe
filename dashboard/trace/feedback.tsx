import type { VNode } from "preact";
import { isThumbsDown, scoreText } from "../../collector/feedback/scores.ts";
import type { RunFeedback } from "../../collector/feedback/types.ts";
import { Badge } from "../components/badges.tsx";
import { Time } from "../components/figures.tsx";
import { Card } from "../components/page.tsx";
import { Text } from "../components/text.tsx";

export function FeedbackCard({ feedback }: { feedback: readonly RunFeedback[] }): VNode {
  return (
    <Card title="Feedback">
      <ul class="card-body feedback">
        {feedback.map((given, at) => (
          <li key={at}>
            <Badge tone={isThumbsDown(given) ? "error" : "neutral"}>
              <Text of={scoreText(given)} />
            </Badge>
            <span class="wrapped">{given.comment && <Text of={given.comment} />}</span>
            <small class="muted">
              {given.user && <Text of={`${given.user}, `} />}
              <Time ms={given.time_ms} />
            </small>
          </li>
        ))}
      </ul>
    </Card>
  );
}
