/** Controls that each read and write one parameter of the address. */
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Agent } from "../../collector/api-types.ts";
import { useQuery } from "../data/use-query.ts";
import { setParams, useParams } from "../router.ts";
import { Icon } from "./icon.tsx";

const TYPING_PAUSE_MS = 200;

type Options = readonly (readonly [value: string, label: string])[];

export const optionsOf = (values: Iterable<string>): Options => [...new Set(values)].map((value) => [value, value]);

interface TextProps {
  param: string;
  label: string;
  type?: "search" | "number";
  /** A parameter that a new text makes out of date. */
  resets?: string;
}

export function TextFilter({ param, label, type = "search", resets = "cursor" }: TextProps): VNode {
  const applied = useParams()[param] ?? "";
  const [typed, setTyped] = useState(applied);
  const timer = useRef<number | undefined>(undefined);
  useLayoutEffect(() => setTyped(applied), [applied]);
  useEffect(() => () => clearTimeout(timer.current), []);
  function onInput(value: string): void {
    setTyped(value);
    clearTimeout(timer.current);
    timer.current = window.setTimeout(
      () => setParams({ [param]: value, ...(value && { [resets]: null }) }),
      TYPING_PAUSE_MS,
    );
  }
  const shared = { value: typed, placeholder: label, "aria-label": label };
  return type === "number" ? (
    <input {...shared} type="number" min="0" step="any" onInput={({ currentTarget }) => onInput(currentTarget.value)} />
  ) : (
    <input
      {...shared}
      type="search"
      name={param}
      maxLength={500}
      autocomplete="off"
      onInput={({ currentTarget }) => onInput(currentTarget.value)}
    />
  );
}

export function Search({ label, resets }: Pick<TextProps, "label" | "resets">): VNode {
  return (
    <span class="search">
      <Icon name="retrieval" />
      <TextFilter param="q" label={label} resets={resets} />
      <kbd>/</kbd>
    </span>
  );
}

export function SelectFilter({ param, label, options }: { param: string; label: string; options: Options }): VNode {
  const chosen = useParams()[param] ?? "";
  const listed = chosen === "" || options.some(([value]) => value === chosen);
  return (
    <select
      aria-label={label}
      class={chosen && "active"}
      value={chosen}
      onChange={({ currentTarget }) => setParams({ [param]: currentTarget.value })}
    >
      <option value="">Any {label.toLowerCase()}</option>
      {[...options, ...optionsOf(listed ? [] : [chosen])].map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
}

export function AgentFilter(): VNode {
  const agents = useQuery<{ agents: Agent[] }>("/api/agents", "traces").data?.agents ?? [];
  return <SelectFilter param="agent" label="Agent" options={optionsOf(agents.map(({ name }) => name).sort())} />;
}

interface SegmentsProps {
  label: string;
  options: Options;
  chosen: string;
  onChoose(value: string): void;
}

export function Segments({ label, options, chosen, onChoose }: SegmentsProps): VNode {
  return (
    <fieldset class="segments" aria-label={label}>
      {options.map(([value, text]) => (
        <button key={value} type="button" aria-pressed={value === chosen} onClick={() => onChoose(value)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}

export function SegmentFilter({ param, label, options }: { param: string; label: string; options: Options }): VNode {
  const chosen = useParams()[param] ?? "";
  return (
    <Segments label={label} options={options} chosen={chosen} onChoose={(value) => setParams({ [param]: value })} />
  );
}
