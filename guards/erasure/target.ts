import { trace } from "@opentelemetry/api";
import { digest } from "../../core/digest.ts";
import type { Operation } from "../../core/pipeline/operation.ts";
import { type OwnerTag, ownerTag } from "../../storage/owner-tag.ts";

/** One of them, or a user or a session with its tenant. */
export interface Subject {
  readonly user?: string;
  readonly session?: string;
  readonly tenant?: string;
  readonly trace?: string;
}

/** A subject, with the traces and sessions that have been found to be its own. */
export class Target {
  readonly subject: Subject;
  readonly traces = new Set<string>();
  private tag: OwnerTag;
  /** As tags have them, which is also the key of a session's memory and saved state. Each alone, and with its tenant. */
  private readonly sessions = new Set<string>();
  /** The keys of the session records that name no user. */
  readonly sessionKeys = new Set<string>();

  constructor(subject: Subject) {
    const { user, session, tenant } = subject;
    this.subject = subject;
    this.tag = ownerTag({ user: user === undefined ? undefined : { id: user }, sessionId: session, tenant });
    if (subject.trace !== undefined) this.traces.add(subject.trace);
    if (session !== undefined) this.addSession(session);
  }

  /** For a subject that was given by the dashboard's id of a session. */
  setSession(id: string): void {
    this.tag = { ...this.tag, session: digest(id) };
  }

  addSession(id: string): void {
    this.sessions.add(digest(id)).add(digest(id) + (this.tag.tenant ?? ""));
    this.sessionKeys.add(digest(`session:${id}`));
  }

  /** Whether the tag names the subject. If so, its session counts as the subject's from now on. */
  isNamedBy(tag: OwnerTag = {}): boolean {
    const fields = ["user", "session", "tenant"] as const;
    if (this.subject.trace !== undefined) return false;
    if (!fields.every((field) => this.tag[field] === undefined || this.tag[field] === tag[field])) return false;
    if (tag.session !== undefined) this.sessions.add(tag.session).add(tag.session + (tag.tenant ?? ""));
    return true;
  }

  made({ identity, context }: Operation): boolean {
    return this.traces.has(trace.getSpanContext(context)?.traceId ?? "") || this.isNamedBy(ownerTag(identity));
  }

  /** A record that names no user goes with its session. `key` is for one that is kept under its session's id. */
  owns(tag: OwnerTag = {}, key?: string): boolean {
    if (this.isNamedBy(tag)) return true;
    // What is saved under a session's id is that session's, whoever saved it.
    if (key !== undefined && key === this.tag.session && this.isNamedBy({ ...tag, session: key })) return true;
    if (tag.user !== undefined) return false;
    return [tag.session, key].some((each) => each !== undefined && this.sessions.has(each + (tag.tenant ?? "")));
  }
}
