import { type FunctionComponent, render, type VNode } from "preact";
import { useErrorBoundary } from "preact/hooks";
import type { Section } from "../collector/dashboard-paths.ts";
import { Problem } from "./components/page.tsx";
import { Shell } from "./components/shell.tsx";
import { checkLogin, loggedIn } from "./data/api.ts";
import { errorText } from "./data/use-action.ts";
import { guardDoubleClicks } from "./double-click.ts";
import { AgentsPage } from "./pages/agents.tsx";
import { ApprovalsPage } from "./pages/approvals.tsx";
import { DiffPage } from "./pages/diff.tsx";
import { FindingsPage } from "./pages/findings.tsx";
import { KeysPage } from "./pages/keys.tsx";
import { LoginPage } from "./pages/login.tsx";
import { OverviewPage } from "./pages/overview.tsx";
import { RulesPage } from "./pages/rules.tsx";
import { SessionPage, SessionsPage } from "./pages/sessions.tsx";
import { TracesPage } from "./pages/traces.tsx";
import { address, followLinks } from "./router.ts";
import { useStore } from "./store.ts";
import { applyTheme } from "./theme.ts";
import { TracePage } from "./trace/page.tsx";

const PAGES: Record<Section, FunctionComponent> = {
  traces: TracesPage,
  sessions: SessionsPage,
  agents: AgentsPage,
  findings: FindingsPage,
  approvals: ApprovalsPage,
  diff: DiffPage,
  rules: RulesPage,
  keys: KeysPage,
};

/** `id` is as the address has it, percent-encoded. */
function Page({ section, id }: { section: string; id: string | undefined }): VNode {
  const [failure] = useErrorBoundary();
  if (failure) return <Problem message={`This page could not be shown: ${errorText(failure)}`} />;
  if (id) return section === "traces" ? <TracePage id={id} /> : <SessionPage id={id} />;
  const List = PAGES[section as Section] ?? OverviewPage;
  return <List />;
}

function App(): VNode | null {
  const { pathname } = useStore(address);
  const known = useStore(loggedIn);
  const [, section = "", id] = pathname.split("/");
  if (known === undefined) return null;
  if (!known) return <LoginPage />;
  return (
    <Shell section={section}>
      <Page key={pathname} section={section} id={id} />
    </Shell>
  );
}

applyTheme();
guardDoubleClicks();
followLinks();
render(<App />, document.getElementById("app") as HTMLElement);
// A collector that fails to answer is for the page to report.
checkLogin().catch(() => loggedIn.set(true));
