/** What an agent saw or said. It is only ever put into text nodes: never parsed as markup, and never made a link. */
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { parseArguments } from "../../core/messages.ts";
import { count } from "../format.ts";
import { layOut, type Token } from "../json-layout.ts";
import { Text } from "./text.tsx";

const FOLD_CHARS = 1500;
const LINE_CHARS = 120;

function tokensOf(value: unknown, dense: boolean): Token[] {
  const parsed = parseArguments(value);
  if (typeof parsed === "string") return [{ kind: "plain", text: parsed }];
  const json = typeof value === "string" ? value : (JSON.stringify(value) ?? "");
  return layOut(json, dense && json.length <= LINE_CHARS);
}

function Folded({ tokens, kind, whole = false }: { tokens: Token[]; kind: string; whole?: boolean }): VNode {
  const [open, setOpen] = useState(whole);
  const length = tokens.reduce((sum, { text }) => sum + text.length, 0);
  const shown: VNode[] = [];
  let room = open ? length : FOLD_CHARS;
  for (const { kind, text } of tokens) {
    if (room <= 0) break;
    shown.push(
      <span class={`json-${kind}`}>
        <Text of={text.slice(0, room)} />
      </span>,
    );
    room -= text.length;
  }
  return (
    <div class={`captured ${kind}`}>
      {shown}
      {!whole && length > FOLD_CHARS && (
        <button type="button" class="link" onClick={() => setOpen(!open)}>
          {open ? "Show less" : `Show ${count(length - FOLD_CHARS)} more characters`}
        </button>
      )}
    </div>
  );
}

export function Prose({ text }: { text: string }): VNode {
  return <Folded tokens={[{ kind: "plain", text }]} kind="prose" />;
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
