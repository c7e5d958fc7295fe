/** What an agent saw or said. It is only ever put into text nodes: never parsed as markup, and never made a link. */
import { createContext, type VNode } from "preact";
import { useContext, useMemo, useState } from "preact/hooks";
import { layOut, type Token } from "../../core/json-layout.ts";
import { parseArguments } from "../../core/messages.ts";
import { count } from "../format.ts";
import type { Finder } from "../highlight.ts";
import { imageIn } from "../images.ts";
import { Badge } from "./badges.tsx";
import { Text, within } from "./text.tsx";

const FOLD_CHARS = 1500;
const LINE_CHARS = 120;

/** What to highlight in the captured text below it. */
export const Sought = createContext<Finder>(() => []);

type Piece = Token & { readonly image?: ReturnType<typeof imageIn> };

function Picture({ format, address }: NonNullable<Piece["image"]>): VNode {
  const [broken, setBroken] = useState(false);
  if (!address || broken) return <Badge icon="image">{format.toUpperCase()} image, not whole</Badge>;
  return <img src={address} alt={`Captured ${format.toUpperCase()}`} onError={() => setBroken(true)} />;
}

/** A line break follows each that is escaped, so that a stack trace or a file inside JSON has its lines. */
const withLines = (text: string): string => text.replace(/\\./g, (pair) => (pair === "\\n" ? "\\n\n" : pair));

function tokensOf(value: unknown, dense: boolean): Token[] {
  const parsed = parseArguments(value);
  if (typeof parsed === "string") return [{ kind: "plain", text: parsed }];
  const json = typeof value === "string" ? value : (JSON.stringify(value) ?? "");
  const tokens = layOut(json, dense && json.length <= LINE_CHARS);
  return tokens.map((token) => (token.kind === "string" ? { ...token, text: withLines(token.text) } : token));
}

function withImage(token: Token): Piece {
  const image = imageIn(token.text);
  return image ? { ...token, text: "", image } : token;
}

function Folded({ tokens, kind, whole = false }: { tokens: Token[]; kind: string; whole?: boolean }): VNode {
  const find = useContext(Sought);
  // A person who decides on a call sees its arguments exactly.
  const pieces: Piece[] = useMemo(() => (whole ? tokens : tokens.map(withImage)), [tokens]);
  const all = useMemo(() => pieces.map(({ text }) => text).join(""), [pieces]);
  const hits = useMemo(() => find(all), [all, find]);
  const [chosen, setOpen] = useState<boolean | undefined>(undefined);
  const open = chosen ?? (whole || hits.some(([, end]) => end > FOLD_CHARS));
  const limit = open ? all.length : FOLD_CHARS;
  const shown: VNode[] = [];
  let start = 0;
  for (const { kind, text, image } of pieces) {
    if (start > limit) break;
    const part = text.slice(0, limit - start);
    shown.push(
      <span class={`json-${kind}`}>
        {image ? <Picture {...image} /> : <Text of={part} hits={within(hits, start, part.length)} />}
      </span>,
    );
    start += text.length;
  }
  return (
    <div class={`captured ${kind}`}>
      {shown}
      {!whole && all.length > FOLD_CHARS && (
        <button type="button" class="link" onClick={() => setOpen(!open)}>
          {open ? "Show less" : `Show ${count(all.length - FOLD_CHARS)} more characters`}
        </button>
      )}
    </div>
  );
}

export function Prose({ text, kind = "prose" }: { text: string; kind?: "prose" | "data" }): VNode {
  return <Folded tokens={useMemo(() => [{ kind: "plain", text }], [text])} kind={kind} />;
}

interface DataProps {
  /** A value, or the JSON text of one. */
  value: unknown;
  /** Never fold it, however long. */
  whole?: boolean;
  /** Keep a short value on one line. */
  dense?: boolean;
}

export function Data({ value, whole, dense = false }: DataProps): VNode {
  return <Folded tokens={useMemo(() => tokensOf(value, dense), [value, dense])} kind="data" whole={whole} />;
}
