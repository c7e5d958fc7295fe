import { type FunctionComponent, render, type VNode } from "preact";
import { useErrorBoundary } from "preact/hooks";
import type { Section } from "../collector/dashboard-paths.ts";
import { ApprovalPage, ApprovalsPage } from "./approvals/page.tsx";
import { Empty, PageHeader, Problem } from "./components/page.tsx";
import { mayOpen, Shell } from "./components/shell.tsx";
import { checkLogin } from "./data/api.ts";
import { login } from "./data/login.ts";
import { errorText } from "./data/use-action.ts";
import { useLoad } from "./data/use-query.ts";
import { guardDoubleClicks } from "./double-click.ts";
import { AgentsPage } from "./pages/agents.tsx";
import { AuditPage } from "./pages/audit.tsx";
import { DiffPage } from "./pages/diff.tsx";
import { FindingsPage } from "./pages/findings.tsx";
import { KeysPage } from "./pages/keys.tsx";
import { LoginPage } from "./pages/login.tsx";
import { OverviewPage } from "./pages/overview.tsx";
import { PeoplePage } from "./pages/people.tsx";
import { RulesPage } from "./pages/rules.tsx";
import { SessionPage, SessionsPage } from "./pages/sessions.tsx";
import { StopsPage } from "./pages/stops.tsx";
import { TracesPage } from "./pages/traces.tsx";
import { UsagePage } from "./pages/usage.tsx";
import { address, followLinks } from "./router.ts";
import { useStore } from "./store.ts";
import { applyTheme } from "./theme.ts";
import { TracePage } from "./trace/page.tsx";

const PAGES: Record<Section | "", FunctionComponent> = {
  "": OverviewPage,
  traces: TracesPage,
  sessions: SessionsPage,
  agents: AgentsPage,
  usage: UsagePage,
  findings: FindingsPage,
  approvals: ApprovalsPage,
  stops: StopsPage,
  diff: DiffPage,
  rules: RulesPage,
  keys: KeysPage,
  people: PeoplePage,
  audit: AuditPage,
};

const DETAILS: Record<string, FunctionComponent<{ id: string }>> = {
  traces: TracePage,
  sessions: SessionPage,
  approvals: ApprovalPage,
};

function NoPage({ title }: { title: string }): VNode {
  return (
    <>
      <PageHeader title={title} />
      <Empty icon="retrieval" title="There is nothing for you at this address">
        <a class="button" href="/">
          Go to the overview
        </a>
      </Empty>
    </>
  );
}

/** `id` is as the address has it, percent-encoded. */
function Page({ section, id }: { section: string; id: string | undefined }): VNode {
  const [failure] = useErrorBoundary();
  if (failure) return <Problem message={`This page could not be shown: ${errorText(failure)}`} />;
  if (!Object.hasOwn(id ? DETAILS : PAGES, section)) return <NoPage title="No such page" />;
  if (!mayOpen(section)) return <NoPage title="This page is for admins" />;
  const Shown = (id ? DETAILS[section] : PAGES[section as Section]) as FunctionComponent<{ id?: string }>;
  return <Shown id={id} />;
}

function App(): VNode | null {
  const { pathname } = useStore(address);
  const known = useStore(login);
  const { error } = useLoad("login", [], checkLogin);
  const [, section = "", id] = pathname.split("/");
  if (!known)
    return error ? (
      <main class="login">
        <Problem message={error} />
      </main>
    ) : null;
  if (!known.operator) return <LoginPage />;
  return (
    <Shell key={known.operator.id + known.operator.role} section={section}>
      <Page key={pathname} section={section} id={id} />
    </Shell>
  );
}

applyTheme();
guardDoubleClicks();
followLinks();
render(<App />, document.getElementById("app") as HTMLElement);
