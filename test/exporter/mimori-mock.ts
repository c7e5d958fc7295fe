import { serve } from "../support/http.ts";

const TYPES = /^(llm_(start|end)|tool_(start|end)|chain_(start|end)|agent_action|manual)$/;
export const KEY = `mmr_dev_${"0".repeat(32)}`;

const isLabel = (value, max) => typeof value === "string" && value.trim().length > 0 && value.trim().length <= max;
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
const isValid = (event) =>
  TYPES.test(event.event_type) &&
  Number.isInteger(event.sequence_number) &&
  event.sequence_number >= 1 &&
  isObject(event.payload) &&
  (event.timestamp === undefined || /^\d{4}-\d\d-\d\dT[\d:.]+Z$/.test(event.timestamp));

function isStorable(value) {
  if (typeof value === "string") return value.isWellFormed() && !value.includes("\0");
  return typeof value !== "object" || value === null || Object.entries(value).flat().every(isStorable);
}

/** MIMORI's ingest route, written from notes on its source code. `failAfterStoring` answers 500 that many times. */
export async function startMimori({ eventsPerWindow = 1200, windowMs = 60_000 } = {}) {
  const sessions = new Map();
  const mock = { statuses: [], batches: [], failAfterStoring: 0, down: false };
  let window = { endsAt: 0, used: 0 };

  function ingest(request, raw) {
    if (request.method !== "POST" || request.url !== "/api/ingest/event") return [404];
    if (request.headers.authorization !== `Bearer ${KEY}`) return [401];
    if (raw.length > 1_000_000) return [413];
    const { agent_name, session_id, framework, events } = JSON.parse(raw);
    if (!isLabel(agent_name, 200) || !isLabel(session_id, 500) || !isLabel(framework, 100)) return [400];
    if (events.length > 500) return [400];
    if (Date.now() >= window.endsAt) window = { endsAt: Date.now() + windowMs, used: 0 };
    window.used += Math.max(1, events.length);
    const retryAfter = Math.max(1, Math.ceil((window.endsAt - Date.now()) / 1000));
    if (window.used > eventsPerWindow) return [429, {}, { "retry-after": retryAfter }];
    if (!isStorable([session_id, events]) || events.some((event) => event.sequence_number >= 2 ** 31)) return [500];

    const stored = sessions.get(session_id) ?? new Map();
    sessions.set(session_id, stored);
    const before = stored.size;
    for (const event of events.filter(isValid)) {
      if (!stored.has(event.sequence_number)) stored.set(event.sequence_number, { ...event, agent_name });
    }
    mock.batches.push(events.length);
    if (events.length > 1 && mock.failAfterStoring-- > 0) return [500];
    const skipped = events.flatMap((event, index) => (isValid(event) ? [] : [{ index, reason: "invalid" }]));
    const accepted = stored.size - before;
    return [202, { accepted, session_id, immediate_detections: [], ...(skipped.length > 0 && { skipped }) }];
  }

  mock.url = await serve((request, raw, response) => {
    const [status, body = {}, headers] = mock.down ? [503] : ingest(request, raw);
    mock.statuses.push(status);
    response.writeHead(status, headers).end(JSON.stringify(body));
  });
  mock.env = { MIMORI_API_URL: mock.url, MIMORI_API_KEY: KEY };
  mock.sessionIds = () => [...sessions.keys()];
  /** As MIMORI reads them: by number. */
  mock.events = (id) => [...(sessions.get(id)?.values() ?? [])].sort((a, b) => a.sequence_number - b.sequence_number);
  return mock;
}
