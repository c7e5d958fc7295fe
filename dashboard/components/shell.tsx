import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Approval } from "../../collector/approvals/types.ts";
import type { Section } from "../../collector/dashboard-paths.ts";
import { PENDING_APPROVALS } from "../approvals/queue.tsx";
import { logOut } from "../data/api.ts";
import { connected, listen } from "../data/live.ts";
import { login, may } from "../data/login.ts";
import { useAction } from "../data/use-action.ts";
import { useQuery } from "../data/use-query.ts";
import { navigate } from "../router.ts";
import { stepRow, useShortcuts } from "../shortcuts.ts";
import { useStore } from "../store.ts";
import { theme, toggleTheme } from "../theme.ts";
import { Dialog } from "./dialog.tsx";
import { Icon, IconButton } from "./icon.tsx";
import { Problem } from "./page.tsx";
import { Clipped } from "./table.tsx";
import { Toast } from "./toast.tsx";

interface Destination {
  readonly section: Section | "";
  readonly label: string;
  /** Pressed after `g`. */
  readonly key: string;
}

const GROUPS: Record<string, Destination[]> = {
  Observe: [
    { section: "", label: "Overview", key: "o" },
    { section: "traces", label: "Traces", key: "t" },
    { section: "sessions", label: "Sessions", key: "s" },
    { section: "agents", label: "Agents", key: "a" },
    { section: "usage", label: "Usage", key: "c" },
  ],
  Review: [
    { section: "approvals", label: "Approvals", key: "p" },
    { section: "findings", label: "Findings", key: "f" },
    { section: "stops", label: "Stops", key: "x" },
    { section: "diff", label: "Diff", key: "d" },
  ],
  Configure: [
    { section: "rules", label: "Rules", key: "r" },
    { section: "keys", label: "Keys", key: "k" },
    { section: "people", label: "People", key: "u" },
    { section: "audit", label: "Audit log", key: "l" },
  ],
};
const ADMIN_SECTIONS: readonly string[] = ["keys", "people", "audit"] satisfies Section[];

export const mayOpen = (section: string): boolean => may("admin") || !ADMIN_SECTIONS.includes(section);
const offered = (destinations = Object.values(GROUPS).flat()): Destination[] =>
  destinations.filter(({ section }) => mayOpen(section));

const HELP: Record<string, string[][]> = {
  Anywhere: [
    ["Search", "/"],
    ["Next or previous row", "j", "k"],
    ["Open the row", "Enter"],
    ["Light or dark", "t"],
    ["This list", "?"],
  ],
  "In a trace": [
    ["Next or previous span", "↓", "↑"],
    ["Collapse or expand", "←", "→"],
    ["Next or previous problem", "n", "p"],
    ["Fit the timeline to the rows", "z"],
  ],
};

function Help({ onClose }: { onClose(): void }): VNode {
  return (
    <Dialog title="Keyboard shortcuts" onClose={onClose}>
      <div class="help">
        {Object.entries({ ...HELP, "Go to": offered().map(({ label, key }) => [label, "g", key]) }).map(
          ([group, lines]) => (
            <section key={group}>
              <h3>{group}</h3>
              {lines.map(([action, ...keys]) => (
                <p key={action}>
                  <span>{action}</span>
                  {keys.map((key) => (
                    <kbd key={key}>{key}</kbd>
                  ))}
                </p>
              ))}
            </section>
          ),
        )}
      </div>
    </Dialog>
  );
}

export function Brand(): VNode {
  return (
    <span class="brand">
      <img src="/assets/icon.svg" alt="" width="24" height="24" />
      Belay
    </span>
  );
}

export function Shell({ section, children }: { section: string; children: ComponentChildren }): VNode {
  const [helping, setHelping] = useState(false);
  const live = useStore(connected);
  const otherTheme = useStore(theme) === "dark" ? "light" : "dark";
  const waiting = useQuery<{ approvals: Approval[] }>(PENDING_APPROVALS, "approvals").data?.approvals.length ?? 0;
  const leaving = useAction();
  const operator = login.value?.operator;
  useEffect(listen, []);
  useShortcuts({
    ...Object.fromEntries(offered().map(({ section, key }) => [`g ${key}`, () => navigate(`/${section}`)])),
    "/": () => document.querySelector<HTMLElement>(".search input")?.focus(),
    "?": () => setHelping(true),
    t: toggleTheme,
    j: () => stepRow(1),
    k: () => stepRow(-1),
  });
  return (
    <div class="shell">
      <a class="button skip" href="#content">
        Skip to content
      </a>
      <aside class="sidebar">
        <Brand />
        <nav aria-label="Sections">
          {Object.entries(GROUPS).map(([group, destinations]) => (
            <div key={group}>
              <p>{group}</p>
              {offered(destinations).map((to) => (
                <a key={to.label} href={`/${to.section}`} aria-current={to.section === section ? "page" : undefined}>
                  <Icon name={to.section || "overview"} />
                  {to.label}
                  {to.section === "approvals" && waiting > 0 && <span class="count">{waiting}</span>}
                </a>
              ))}
            </div>
          ))}
        </nav>
        <p class="whoami">
          <Clipped text={operator?.name} />
          <span class="muted">{operator?.role}</span>
        </p>
        <footer>
          <span class={`swatch ${live ? "good" : "error"}`} role="status">
            {live ? "Live" : "Offline"}
          </span>
          <IconButton icon="keyboard" label="Keyboard shortcuts" onClick={() => setHelping(true)} />
          <IconButton icon={otherTheme} label={`Use the ${otherTheme} theme`} onClick={toggleTheme} />
          <IconButton icon="logout" label="Log out" onClick={() => leaving.run(logOut)} />
        </footer>
      </aside>
      <main id="content" tabIndex={-1}>
        <Problem message={leaving.error} />
        {children}
        <Toast />
      </main>
      {helping && <Help onClose={() => setHelping(false)} />}
    </div>
  );
}
