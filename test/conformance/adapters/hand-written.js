/** What the adapters share, most of all those of hand-written loops. */
export const HAND_WRITTEN = {
  handWritten: true,
  exempt: {
    handoff: "the app has no agents",
    "throwing tool": "the app runs the tool, and Belay sees only the text that it reports",
  },
};

export const AMOUNT = { type: "object", properties: { amount: { type: "number" } }, required: ["amount"] };

/** The earlier turns, then the prompt. */
export const conversation = (prompt, history = []) => [...history, { role: "user", content: prompt }];

export function execute(tools, name, args) {
  return tools.find((tool) => tool.name === name).execute(args);
}
