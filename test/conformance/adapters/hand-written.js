/** What the adapters of hand-written loops share. */
export const HAND_WRITTEN = {
  handWritten: true,
  exempt: {
    handoff: "the app has no agents",
    "throwing tool": "the app runs the tool, and Belay sees only the text that it reports",
  },
};

export const AMOUNT = { type: "object", properties: { amount: { type: "number" } }, required: ["amount"] };

export function execute(tools, name, args) {
  return tools.find((tool) => tool.name === name).execute(args);
}
