/** The frame of a page, and what it shows while it has nothing else to. */
import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";
import type { Query } from "../data/use-query.ts";
import { CopyButton } from "./copy-button.tsx";
import { Icon, type IconName } from "./icon.tsx";
import { Text } from "./text.tsx";

interface HeaderProps {
  title: string;
  parent?: { label: string; href: string };
  beside?: ComponentChildren;
  children?: ComponentChildren;
}

export function PageHeader({ title, parent, beside, children }: HeaderProps): VNode {
  useEffect(() => {
    document.title = `${title} · Belay`;
  }, [title]);
  return (
    <header class="page-header">
      {parent && (
        <span class="crumb">
          <a href={parent.href}>{parent.label}</a>
          <Icon name="chevron" />
        </span>
      )}
      <h1>
        <Text of={title} />
      </h1>
      {beside}
      <div class="actions">{children}</div>
    </header>
  );
}

export function Card({
  title,
  actions,
  children,
}: {
  title: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}): VNode {
  return (
    <section class="card" aria-label={title}>
      <header class="card-header">
        <h2>{title}</h2>
        <div class="actions">{actions}</div>
      </header>
      {children}
    </section>
  );
}

export function Problem({ message }: { message: string | undefined }): VNode | null {
  if (!message) return null;
  return (
    <p class="notice error" role="alert">
      <Icon name="error" />
      {message}
    </p>
  );
}

export function Loaded<Data>({
  query,
  quiet,
  children,
}: {
  query: Query<Data>;
  /** It may turn out to be empty, so it takes no room while it loads. */
  quiet?: boolean;
  children(data: Data): ComponentChildren;
}): VNode {
  return (
    <div class="stack" aria-busy={query.loading}>
      <Problem message={query.error} />
      {query.data === undefined ? query.loading && !quiet && <p class="loading">Loading…</p> : children(query.data)}
    </div>
  );
}

export function Snippet({ text }: { text: string }): VNode {
  return (
    <div class="snippet">
      <pre>{text}</pre>
      <CopyButton text={text} label="Copy" />
    </div>
  );
}

export function Empty({
  icon,
  title,
  children,
}: {
  icon: IconName;
  title: string;
  children?: ComponentChildren;
}): VNode {
  return (
    <div class="card empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function NoMatch({ what, clear }: { what: string; clear: string }): VNode {
  return (
    <Empty icon="retrieval" title={`No ${what} match`}>
      <a class="button" href={clear}>
        Clear the filters
      </a>
    </Empty>
  );
}
