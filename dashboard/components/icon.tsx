import type { VNode } from "preact";

const CIRCLE = "M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0";
const SHIELD = "M8 1.8 13.2 3.6v4.1c0 3-2 5.3-5.2 6.5C4.8 13 2.8 10.7 2.8 7.7V3.6z";

/** Strokes on a grid of 16. */
const PATHS = {
  overview: "M2.5 2.5v11h11M5.5 10.5v-3M8.5 10.5v-6M11.5 10.5v-4",
  traces: "M2 3.5h9M4.5 6.5H9M6.5 9.5H14M9 12.5h3.5",
  sessions: "M2.5 3h11v8H8l-3 2.5V11H2.5z",
  agents: "M3 5.5h10V13H3zM8 5.5v-3M6 8.5v1.5M10 8.5v1.5",
  usage: `${CIRCLE}M8 2v6l4.2 4.2`,
  findings: "M3.5 14V2.5h9L10.5 5.75 12.5 9h-9",
  approvals: `${CIRCLE}M5.5 8.2l1.8 1.8 3.3-3.7`,
  stops: `${CIRCLE}M6 6h4v4H6z`,
  diff: "M8 2.5v6M5 5.5h6M5 12.5h6",
  rules: SHIELD,
  keys: "M8 10.75a2.75 2.75 0 1 1-5.5 0 2.75 2.75 0 0 1 5.5 0M7.3 8.7 13 3M11 5l2 2",
  people:
    "M8.5 5.5a2.5 2.5 0 1 1-5 0 2.5 2.5 0 0 1 5 0M1.5 13.5a4.5 3.5 0 0 1 9 0M10.5 3.1a2.5 2.5 0 0 1 0 4.8M12 10.4c1.5.6 2.5 1.7 2.5 3.1",
  audit: "M3.5 2h9v12h-9zM6 5.2h4M6 8h4M6 10.8h2.5",
  model: "M8 2l1.6 4.4L14 8l-4.4 1.6L8 14 6.4 9.6 2 8l4.4-1.6z",
  tool: "M3 4.5 6.5 8 3 11.5M8.5 12H13",
  retrieval: "M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0M10.3 10.3 14 14",
  other: "M10.5 8a2.5 2.5 0 1 1-5 0 2.5 2.5 0 0 1 5 0",
  veto: `${CIRCLE}M3.8 3.8l8.4 8.4`,
  error: "M8 2.2 14.3 13.3H1.7zM8 6.5v3M8 11.4v.1",
  waiting: `${CIRCLE}M8 4.8V8l2.2 1.4`,
  chevron: "M6 4l4 4-4 4",
  sort: "M8 3v10M4.5 9.5 8 13l3.5-3.5",
  image: "M2.5 3h11v10h-11zM2.5 11l3.5-3.5 3 3 1.5-1.5 3 3M10.5 6h.1",
  copy: "M5.5 5.5h8v8h-8zM10.5 3.5v-1h-8v8h1",
  check: "M3 8.5l3.2 3.2L13 4.5",
  close: "M4 4l8 8M12 4l-8 8",
  download: "M8 2.5v8M4.8 7.5 8 10.7l3.2-3.2M3 13.5h10",
  light:
    "M10.7 8a2.7 2.7 0 1 1-5.4 0 2.7 2.7 0 0 1 5.4 0M8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7",
  dark: "M13.5 9.5A5.8 5.8 0 1 1 6.5 2.5a5 5 0 0 0 7 7",
  keyboard: "M1.5 4h13v8h-13zM5.5 9.7h5M4.2 6.7h.1M6.7 6.7h.1M9.2 6.7h.1M11.7 6.7h.1",
  logout: "M6.5 2.5H3v11h3.5M7 8h7M11.3 5.2 14 8l-2.7 2.8",
} as const;

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function IconButton({ icon, label, onClick }: { icon: IconName; label: string; onClick(): void }): VNode {
  return (
    <button type="button" class="icon-button" aria-label={label} title={label} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
}
