/**
 * What the app does in each scenario, and what the model answers. This file also runs inside the app.
 * A `guarded` scenario is changed by a guard, so it has no twin without Belay.
 */
const LONG = "Many words follow. ".repeat(12);
const DONE = { text: "Done." };
const call = (name, amount) => ({ id: `call_${name}_${amount}`, name, args: { amount } });

function withTools(calls, { stream = false, guarded = false } = {}) {
  return {
    guarded,
    turns: [{ calls }, DONE],
    play: (driver, { prompt, tools }) => driver.runTools({ prompt, tools, stream }),
  };
}

export const SCENARIOS = {
  "plain call": { turns: [{ text: "Hello there." }], play: (driver, { prompt }) => driver.ask({ prompt }) },
  stream: {
    turns: [{ text: "Hello there, in pieces." }],
    async play(driver, { prompt }) {
      let text = "";
      for await (const piece of await driver.stream({ prompt })) text += piece;
      return text;
    },
  },
  "abandoned stream": {
    turns: [{ text: LONG }],
    async play(driver, { prompt }) {
      for await (const piece of await driver.stream({ prompt })) if (piece) return "left";
    },
  },
  abort: {
    turns: [{ text: LONG, stallAfter: 12 }],
    async play(driver, { prompt }) {
      const controller = new AbortController();
      for await (const piece of await driver.stream({ prompt, signal: controller.signal })) {
        if (piece) controller.abort();
      }
      return "ended";
    },
  },
  "provider error": { turns: [{ status: 400 }], play: (driver, { prompt }) => driver.ask({ prompt }) },
  tool: withTools([call("pay", 5)]),
  "streamed tool": withTools([call("pay", 5)], { stream: true }),
  "parallel tools": withTools([call("pay", 5), call("pay", 6)]),
  "throwing tool": withTools([call("jam", 5)]),
  veto: withTools([call("pay", 5000), call("pay", 5)], { guarded: true }),
  "streamed veto": withTools([call("pay", 5000), call("pay", 5)], { guarded: true, stream: true }),
  "changed arguments": withTools([call("pay", 900)], { guarded: true }),
  "replaced result": withTools([call("pay", 13)], { guarded: true }),
  "concurrent runs": {
    turns: (request) => {
      const amount = Number(request.match(/amount (\d)/)[1]);
      return request.includes("receipt") ? DONE : { calls: [call("pay", amount)] };
    },
    async play(driver, { prompt, tools }) {
      const run = (amount) => driver.runTools({ prompt: `${prompt} amount ${amount}`, tools, stream: false });
      return (await Promise.all([1, 2, 3].map(run))).join(" ");
    },
  },
  handoff: {
    turns: [{ calls: [{ id: "call_transfer", name: "transfer_to_billing", args: {} }] }, DONE],
    play: (driver, { prompt }) => driver.handoff({ prompt }),
  },
};
