// Makes the text that core/pricing/table.ts reads: a line of providers, then a line of models for each.
import { waitForUpdate } from "@pydantic/genai-prices";

const SIGNS = { equals: "=", starts_with: "^", ends_with: "$", contains: "~", regex: "/", or: "|", and: "&" };
const RATE_NAMES = {
  input: "input_mtok",
  output: "output_mtok",
  cache_read: "cache_read_mtok",
  cache_write: "cache_write_mtok",
  cache_write_1h: "cache_write_1h_mtok",
  reasoning: "output_reasoning_mtok",
  requests: "requests_kcount",
};

function compactMatch(match) {
  if (!match) return undefined;
  const [[kind, value]] = Object.entries(match);
  if (!SIGNS[kind]) throw new Error(`Unknown kind of match: ${kind}`);
  if (Array.isArray(value)) return [SIGNS[kind], ...value.map(compactMatch)];
  return SIGNS[kind] + (kind === "regex" ? value : value.toLowerCase());
}

function compactPeriod({ prices, constraint }) {
  const rates = Object.fromEntries(Object.entries(RATE_NAMES).map(([name, key]) => [name, prices[key]]));
  if (!constraint) return [rates];
  if (constraint.type === "start_date") return [rates, Date.parse(constraint.start_date)];
  const timeOfDay = (time) => Date.parse(`1970-01-02T${time}`) % 86_400_000;
  return [rates, timeOfDay(constraint.start_time), timeOfDay(constraint.end_time)];
}

function compactModel({ match, prices }) {
  return [compactMatch(match), ...(Array.isArray(prices) ? prices : [{ prices }]).map(compactPeriod)];
}

export async function priceTable() {
  // With no update asked for, this is the data that ships in the package.
  const providers = await waitForUpdate();
  const index = providers.map((provider, position) => ({
    id: provider.id,
    name: compactMatch(provider.provider_match),
    serves: compactMatch(provider.model_match),
    fallbacks: provider.fallback_model_providers,
    line: position + 1,
  }));
  const lines = [index, ...providers.map(({ models }) => models.map(compactModel))];
  return lines.map((line) => JSON.stringify(line)).join("\n");
}
