/** Sums by time, agent and session. A trace that changes is taken out as it was and put in as it is. */

import { addingUp, among, insertRows } from "../../database/bulk.ts";
import type { Database } from "../../database/database.ts";
import type { Dimension, RollupRow } from "../../database/tables.ts";
import { agentIdOf } from "../../ids.ts";
import { addFigures, entryOf, FIGURE_NAMES, type Figures, noFigures, type Sign } from "../figures.ts";
import { binOf, MINUTE_MS, MINUTES_READ_MS } from "../overview.ts";
import type { AgentRow, SessionRow } from "../rows.ts";
import type { TraceAggregate } from "../trace-aggregate.ts";

/** Bucket lengths in minutes. */
export const GRAINS = { minute: 1, hour: 60, day: 1440 } as const;
/** Sums by minute serve the last day. They are kept a little longer, since clocks differ. */
export const MINUTES_KEPT_MS = MINUTES_READ_MS + 60 * MINUTE_MS;
export const ALL_AGENTS = "";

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

interface Cell {
  readonly dimension: Dimension;
  readonly name: string;
  readonly figures: Figures;
}

/** One agent's sums for one stretch of time. */
class Bucket {
  readonly grain: number;
  readonly agent: string;
  readonly index: number;
  private readonly cells = new Map<string, Cell>();

  constructor(grain: number, agent: string, index: number) {
    this.grain = grain;
    this.agent = agent;
    this.index = index;
  }

  add(dimension: Dimension, name: string, part: Figures, sign: Sign): void {
    const cell = entryOf(this.cells, dimension + name, () => ({ dimension, name, figures: noFigures() }));
    addFigures(cell.figures, part, sign);
  }

  addTo(wider: Bucket): void {
    for (const { dimension, name, figures } of this.cells.values()) wider.add(dimension, name, figures, 1);
  }

  rows(): RollupRow[] {
    const { grain, agent, index: bucket } = this;
    return [...this.cells.values()]
      .filter(({ figures }) => figures.spans !== 0 || Object.values(figures).some(Boolean))
      .map(({ dimension, name, figures }) => ({ grain, agent, dimension, bucket, name, ...figures }));
  }
}

function bucketIn(buckets: Map<string, Bucket>, grain: number, agent: string, minute: number): Bucket {
  const index = Math.floor(minute / grain);
  return entryOf(buckets, `${grain} ${index} ${agent}`, () => new Bucket(grain, agent, index));
}

/** The changes that one transaction makes to the roll-ups. */
export class Rollups {
  /** At the finest grain that is kept for their time. */
  private readonly buckets = new Map<string, Bucket>();
  private readonly minutesFrom = Date.now() - MINUTES_KEPT_MS;
  private readonly agents = new Map<string, AgentRow>();
  private readonly sessions = new Map<string, SessionRow>();

  count({ row, models, tools, framework }: TraceAggregate, sign: Sign): void {
    const { agent, session, session_id, start_ms, end_ms } = row;
    const grain = start_ms >= this.minutesFrom ? GRAINS.minute : GRAINS.hour;
    const bucket = bucketIn(this.buckets, grain, agent, start_ms / MINUTE_MS);
    // A trace that is no agent's work counts only among the stored spans.
    bucket.add("total", "", row.runs ? row : { ...noFigures(), spans: row.spans }, sign);
    if (!row.runs) return;
    bucket.add("latency", String(binOf(row.micros)), row, sign);
    for (const [name, calls] of models) bucket.add("model", name, calls, sign);
    for (const [name, calls] of tools) bucket.add("tool", name, calls, sign);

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
    await this.saveSessions(db);
    await this.saveBuckets(db);
    const agents = [...this.agents.values()];
    await insertRows(db, "agents", agents, ADD_TO_AGENT);
    const shrunk = agents.filter(({ runs, sessions }) => runs < 0 || sessions < 0).map(({ id }) => id);
    if (shrunk.length === 0) return;
    const emptied = db.deleteFrom("agents").where("runs", "=", 0).where("sessions", "=", 0);
    await emptied.where(among(db, "id", shrunk)).execute();
  }

  private async saveBuckets(db: Database): Promise<void> {
    const { buckets } = this;
    const at = (grain: number): Bucket[] => [...buckets.values()].filter((bucket) => bucket.grain === grain);
    for (const each of at(GRAINS.minute)) each.addTo(bucketIn(buckets, GRAINS.hour, each.agent, each.index));
    for (const each of at(GRAINS.hour)) each.addTo(bucketIn(buckets, GRAINS.day, each.agent, each.index * each.grain));
    for (const each of [...buckets.values()]) {
      each.addTo(bucketIn(buckets, each.grain, ALL_AGENTS, each.index * each.grain));
    }
    const rows = [...buckets.values()].flatMap((bucket) => bucket.rows());
    await insertRows(db, "rollups", rows, ADD_TO_ROLLUP);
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
