import type { VNode } from "preact";
import type { Approval } from "../../collector/approvals/types.ts";
import { Loaded, PageHeader } from "../components/page.tsx";
import { useQuery } from "../data/use-query.ts";
import { useParams } from "../router.ts";
import { HeldCall } from "./held-call.tsx";
import { History } from "./history.tsx";
import { Queue, useRecheck } from "./queue.tsx";

export function ApprovalsPage(): VNode {
  // An older page of the history opens at the top, where the queue would hide it.
  const { cursor } = useParams();
  return (
    <>
      <PageHeader title="Approvals" />
      {!cursor && <Queue />}
      <History />
    </>
  );
}

export function ApprovalPage({ id }: { id: string }): VNode {
  const query = useQuery<Approval>(`/api/approvals/${id}`, "approvals");
  useRecheck(query.data ? [query.data] : []);
  return (
    <>
      <PageHeader title="Held call" parent={{ label: "Approvals", href: "/approvals" }} />
      <Loaded query={query}>
        {(approval) => (
          <div class="alone">
            <HeldCall approval={approval} />
          </div>
        )}
      </Loaded>
    </>
  );
}
