/** Shorter texts cost less to encode again than to keep apart. */
const WORTH_A_PIECE = 200;

/** A text that many spans repeat. */
export interface SharedText {
  readonly text: string;
  /** For an exporter's use: what last led up to the text, and the UTF-8 of both once they have come twice. */
  lead: string | undefined;
  bytes: Uint8Array | undefined;
}

export function sharedText(text: string): SharedText {
  return { text, lead: undefined, bytes: undefined };
}

/** A long attribute value in pieces. A conversation is then never copied into one string on its way to the wire. */
export class JoinedText {
  /** Each shared text, after the plain text that leads up to it. */
  readonly pieces: { readonly lead: string; readonly shared: SharedText }[] = [];
  tail = "";

  add(text: string): void {
    this.tail += text;
  }

  addShared(shared: SharedText): void {
    if (shared.text.length < WORTH_A_PIECE) this.tail += shared.text;
    else {
      this.pieces.push({ lead: this.tail, shared });
      this.tail = "";
    }
  }

  /** A plain string where nothing is shared. */
  get value(): JoinedText | string {
    return this.pieces.length > 0 ? this : this.tail;
  }

  toString(): string {
    let text = "";
    for (const { lead, shared } of this.pieces) text += lead + shared.text;
    return text + this.tail;
  }
}
