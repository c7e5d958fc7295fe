/**
 * MIMORI silently drops an event whose number its session has seen, and sorts by that number. Processes that share a
 * session share nothing but the server, so the server is the referee: a process owns a block of numbers once an event
 * that it sent alone, at the block's fixed claim position, was accepted as new. Blocks and positions follow the clock.
 */
import type { Lease } from "../delivery/types.ts";

const BLOCK_SIZE = 2 ** 16;
/** The last number stays under 2^31, the limit of MIMORI's column. */
const BLOCKS = 2 ** 15 - 1;
/** A position is a millisecond. Those below the claim are for parents, whose spans end later but began earlier. */
const CLAIM_POSITION = 4096;
const BLOCK_MS = BLOCK_SIZE - CLAIM_POSITION;
const MAX_SESSIONS = 2000;
const MAX_LEASES = 64;

function numberAt(block: number, position: number): number {
  return (block % BLOCKS) * BLOCK_SIZE + position + 1;
}

export function claimNumber(block: number): number {
  return numberAt(block, CLAIM_POSITION);
}

/** The leases that this process holds in one session. */
export class Sequence {
  private readonly leases: Lease[];
  private last: { lease: Lease; position: number; timeMs: number } | undefined;

  constructor(sessions: Map<string, Lease[]>, key: string) {
    this.leases = sessions.get(key) ?? [];
    // Forgetting a lease costs only a new claim.
    sessions.delete(key);
    sessions.set(key, this.leases);
    if (sessions.size > MAX_SESSIONS) sessions.delete(sessions.keys().next().value as string);
  }

  /** A number for an event at this time, or undefined if a block must be claimed first. */
  next(timeMs: number): number | undefined {
    for (const lease of this.leases) {
      let position = CLAIM_POSITION + Math.floor(timeMs - lease.anchorMs);
      if (position < 0 || position >= BLOCK_SIZE) continue;
      const follows = this.last?.lease === lease && this.last.timeMs <= timeMs ? this.last.position + 1 : 0;
      const step = follows <= position && timeMs < (lease.taken.get(position) ?? 0) ? -1 : 1;
      position = Math.max(position, follows);
      while (lease.taken.has(position)) position += step;
      if (position < 0 || position >= BLOCK_SIZE) continue;
      lease.taken.set(position, timeMs);
      this.last = { lease, position, timeMs };
      return numberAt(lease.block, position);
    }
    return undefined;
  }

  /** The first block to try for an event at this time: after those that hold earlier events. */
  firstBlockFor(timeMs: number): number {
    const earlier = this.leases.filter(({ anchorMs }) => anchorMs <= timeMs);
    return Math.max(Math.floor(timeMs / BLOCK_MS), ...earlier.map(({ block }) => block + 1));
  }

  claimed(block: number, anchorMs: number): void {
    this.leases.push({ block, anchorMs, taken: new Map([[CLAIM_POSITION, anchorMs]]) });
    if (this.leases.length > MAX_LEASES) this.leases.shift();
  }
}
