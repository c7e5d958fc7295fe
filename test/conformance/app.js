import { setTimeout as sleep } from "node:timers/promises";
import { SCENARIOS } from "./scenarios.js";

const HANG_MS = 40_000;

function toolsLoggingTo(ran) {
  const pay = async ({ amount }) => {
    ran.push(amount);
    await sleep(2);
    return `receipt ${amount}`;
  };
  const jam = async () => {
    throw new Error("out of paper");
  };
  return [
    { name: "pay", description: "Sends a payment.", execute: pay },
    { name: "jam", description: "Prints a letter.", execute: jam },
  ];
}

/** The app under test: plays each scenario on one framework, and prints what it saw as a line of JSON. */
export async function play(adapter, names, load, inSession = (_name, work) => work()) {
  const driver = await adapter.drive(load);
  for (const name of names) {
    const ran = [];
    const setting = { prompt: `<<${name}>>`, tools: toolsLoggingTo(ran) };
    const played = inSession(name, async () => SCENARIOS[name].play(driver, setting)).then(
      (value) => ({ value }),
      (error) => ({ error: `${error?.name}: ${error?.message}` }),
    );
    const seen = await Promise.race([played, sleep(HANG_MS, { hung: true }, { ref: false })]);
    console.log(`seen ${JSON.stringify({ name, ...seen, ran: ran.sort() })}`);
  }
}
