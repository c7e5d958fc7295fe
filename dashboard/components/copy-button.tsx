import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { IconButton } from "./icon.tsx";

const CONFIRM_MS = 1500;

export function CopyButton({ text, label }: { text: string | (() => string); label: string }): VNode | null {
  const [copied, setCopied] = useState(false);
  // There is no clipboard on plain HTTP to another machine.
  if (!navigator.clipboard) return null;
  async function copy(): Promise<void> {
    await navigator.clipboard.writeText(typeof text === "string" ? text : text());
    setCopied(true);
    setTimeout(() => setCopied(false), CONFIRM_MS);
  }
  return <IconButton icon={copied ? "check" : "copy"} label={copied ? "Copied" : label} onClick={copy} />;
}
