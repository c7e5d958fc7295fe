/** Messages that Slack's incoming webhooks take as they are. See docs.slack.dev/messaging/formatting-message-text. */

/** Far below the 3,000 characters of a text object, even if each is escaped. */
const MAX_VALUE_CHARS = 80;
const ZERO_WIDTH_SPACE = "\u200b";

const escaped = (text: string): string => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function oneLine(text: string): string {
  const characters = [...text.replace(/[\p{Cc}\p{Zl}\p{Zp}\u202a-\u202e\u2066-\u2069]/gu, " ")];
  return characters.slice(0, MAX_VALUE_CHARS).join("") + (characters.length > MAX_VALUE_CHARS ? "…" : "");
}

/**
 * A name for a message's `text`, in which Slack finds addresses and emoji by itself, and its imitators find mentions
 * and formatting too. Each sign that could begin one is parted from its neighbours.
 */
export function inert(name: string): string {
  const signs = /[@#*~`:[\]]|\.(?=\S)|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu;
  return escaped(oneLine(name).replace(signs, `${ZERO_WIDTH_SPACE}$&${ZERO_WIDTH_SPACE}`));
}

/** `headline` is inert already. The facts go in `plain_text`, which Slack does not parse, so they can be copied. */
export function slackMessage(headline: string, facts: Record<string, string | undefined>, url: string): object {
  const plain = (text: string) => ({ type: "plain_text", text, emoji: false });
  const fields = Object.entries(facts).flatMap(([name, value]) =>
    value ? plain(`${name}: ${escaped(oneLine(value))}`) : [],
  );
  return {
    text: `Belay: ${headline} ${escaped(url)}`,
    mrkdwn: false,
    unfurl_links: false,
    blocks: [
      { type: "section", text: plain(`Belay: ${headline}`), ...(fields.length > 0 && { fields }) },
      { type: "section", text: { type: "mrkdwn", text: `<${escaped(url)}|Open in Belay>`, verbatim: true } },
    ],
  };
}
