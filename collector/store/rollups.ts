/** Sums by time, agent and session. A trace that changes is taken out as it was and put in as it is. */
import { agentIdOf } from "../ids.ts";
import { addingUp, among, insertRows } from "./bulk.ts";
import type { Database } from "./database.ts";
import { addFigures, entryOf, FIGURE_NAMES, type Figures, noFigures, type Sign } from "./figures.ts";
import type { AgentRow, Dimension, RollupRow, SessionRow } from "./tables.ts";
import type { TraceTally } from "./trace-tally.ts";

export const MINUTE_MS = 60_000;
/** Bucket lengths in minutes. */
export const GRAINS = { minute: 1, hour: 60, day: 1440 } as const;
export const ALL_AGENTS = "";
/** Each bin of the latency histogram is about 19% wider than the last. */
const BINS_PER_DOUBLING = 4;

function widening(table: string): string {
  const pick = (column: string, beats: string): string =>
    `${column} = CASE WHEN excluded.${column} ${beats} ${table}.${column} THEN excluded.${column} ELSE ${table}.${column} END`;
  return `, ${pick("start_ms", "<")}, ${pick("end_ms", ">")}`;
}

const ADD_TO_ROLLUP = addingUp("rollups", "grain, agent, dimension, bucket, name", FIGURE_NAMES);
const ADD_TO_SESSION = addingUp("sessions", "id", FIGURE_NAMES) + widening("sessions");
const ADD_TO_AGENT = `${addingUp("agents", "id", [...FIGURE_NAMES, "sessions"])}${widening("agents")},
  framework = coalesce(excluded.framework, agents.framework)`;

function widen(bounds: { start_ms: number; end_ms: number }, startMs: number, endMs: number): void {
  bounds.start_ms = Math.min(bounds.start_ms, startMs);
  bounds.end_ms = Math.max(bounds.end_ms, endMs);
}

function addTo(rows: Map<string, RollupRow>, place: Omit<RollupRow, keyof Figures>, part: Figures, sign: Sign): void {
  const key = `${place.grain}\0${place.agent}\0${place.dimension}\0${place.bucket}\0${place.name}`;
  addFigures(
    entryOf(rows, key, () => ({ ...place, ...noFigures() })),
    part,
    sign,
  );
}

/** The changes that one transaction makes to the roll-ups. */
export class Rollups {
  private readonly minutes = new Map<string, RollupRow>();
  private readonly agents = new Map<string, AgentRow>();
  private readonly sessions = new Map<string, SessionRow>();

  count({ row, models, tools, framework }: TraceTally, sign: Sign): void {
    const { agent, session, session_id, start_ms, end_ms } = row;
    const bucket = Math.floor(start_ms / MINUTE_MS);
    const add = (dimension: Dimension, name: string, part: Figures): void =>
      addTo(this.minutes, { grain: GRAINS.minute, agent, dimension, bucket, name }, part, sign);
    add("total", "", row);
    add("latency", String(Math.floor(Math.log2(row.micros + 1) * BINS_PER_DOUBLING)), row);
    for (const [name, calls] of models) add("model", name, calls);
    for (const [name, calls] of tools) add("tool", name, calls);

    addFigures(this.agent(agent, sign > 0 ? framework : undefined, start_ms, end_ms), row, sign);
    if (session && session_id) addFigures(this.session(session_id, agent, session, start_ms, end_ms), row, sign);
  }

  /** Makes sure that an agent is listed. */
  agent(name: string, framework: string | undefined, start_ms: number, end_ms: number): AgentRow {
    const row = entryOf(this.agents, name, () => ({
      id: agentIdOf(name),
      name,
      framework: null,
      start_ms,
      end_ms,
      sessions: 0,
      ...noFigures(),
    }));
    row.framework = framework ?? row.framework;
    widen(row, start_ms, end_ms);
    return row;
  }

  /** Makes sure that a session is listed. Its agent must be, too. */
  session(id: string, agent: string, name: string, start_ms: number, end_ms: number): SessionRow {
    const row = entryOf(this.sessions, id, () => ({ id, agent, name, start_ms, end_ms, ...noFigures() }));
    widen(row, start_ms, end_ms);
    return row;
  }

  async save(db: Database): Promise<void> {
    await this.saveBuckets(db);
    await this.saveSessions(db);
    const agents = [...this.agents.values()];
    await insertRows(db, "agents", agents, ADD_TO_AGENT);
    const shrunk = agents.filter(({ runs, sessions }) => runs < 0 || sessions < 0).map(({ id }) => id);
    if (shrunk.length === 0) return;
    const emptied = db.deleteFrom("agents").where("runs", "=", 0).where("sessions", "=", 0);
    await emptied.where(among(db, "id", shrunk)).execute();
  }

  private async saveBuckets(db: Database): Promise<void> {
    const rows = new Map<string, RollupRow>();
    for (const minute of this.minutes.values()) {
      if (FIGURE_NAMES.every((name) => minute[name] === 0)) continue;
      const { dimension, name } = minute;
      for (const grain of Object.values(GRAINS)) {
        const bucket = Math.floor(minute.bucket / grain);
        for (const agent of [minute.agent, ALL_AGENTS])
          addTo(rows, { grain, agent, dimension, bucket, name }, minute, 1);
      }
    }
    await insertRows(db, "rollups", [...rows.values()], ADD_TO_ROLLUP);
  }

  private async saveSessions(db: Database): Promise<void> {
    if (this.sessions.size === 0) return;
    const query = db.selectFrom("sessions").select(["id", "runs"]);
    const stored = await query.where(among(db, "id", this.sessions.keys())).execute();
    const runsBefore = new Map(stored.map(({ id, runs }) => [id, runs]));
    const emptied: string[] = [];
    for (const { id, agent, runs } of this.sessions.values()) {
      const before = runsBefore.get(id);
      const isEmptied = runs < 0 && before === -runs;
      if (isEmptied) emptied.push(id);
      (this.agents.get(agent) as AgentRow).sessions += Number(before === undefined) - Number(isEmptied);
    }
    await insertRows(db, "sessions", [...this.sessions.values()], ADD_TO_SESSION);
    if (emptied.length === 0) return;
    await db
      .deleteFrom("sessions")
      .where(among(db, "id", emptied))
      .execute();
  }
}
