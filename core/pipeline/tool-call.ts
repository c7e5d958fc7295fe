/** What a seam says of a tool call, and how one ends. */
import type { Operation, OperationOptions } from "./operation.ts";
import type { Decision } from "./verdict.ts";

export interface ToolCall extends OperationOptions {
  readonly name: string;
  /** What an inner layer calls the tool, where `name` has a server's prefix. */
  readonly innerName?: string;
  /** The values that the tool will receive, after the framework's own validation. */
  readonly arguments: unknown;
  /** The id that the model gave. */
  readonly callId?: string;
  /** A business key for the ledger. It comes from code, and never from the model. */
  readonly requestId?: string;
  /** Which seam met the call. Two different layers around one call make one operation. */
  readonly layer: string;
  readonly signal?: AbortSignal;
  /**
   * The call was met in a model's response, and the app will run it out of Belay's sight. No `execute` check applies,
   * and its result is known only if a later request brings it back. A `wrapped` one may yet meet a gate.
   */
  readonly ungated?: "wrapped" | "unwrapped";
  /** The model call in whose response it was met. Weak, since a call may wait long for its result. */
  readonly askedBy?: WeakRef<Operation>;
  /** It is only tried against the rules, and will not run. */
  readonly isTrial?: boolean;
  /** A pre-check's denial that the framework's saved state has kept, for a gate in a later run. */
  readonly deniedAhead?: Decision;
  /** The tool declares that it deals with the outside world, as an MCP tool can. */
  readonly openWorld?: boolean;
  /** Recognises a thrown value that is control flow, such as a graph's interrupt, and not a failure. */
  readonly isControlFlow?: (thrown: unknown) => boolean;
  /** The seam itself carries an approval over to the retry of a paused call, so the pause does not give it back. */
  readonly carriesApproval?: boolean;
  /** Recognises a returned value that only stands for a later result, as an MCP task does. The seam checks that one. */
  readonly isDeferred?: (result: unknown) => boolean;
}

export type ToolOutcome =
  | { readonly status: "returned"; readonly result: unknown }
  | { readonly status: "threw"; readonly error: unknown }
  | { readonly status: "paused"; readonly error: unknown }
  | { readonly status: "replayed"; readonly result: unknown }
  | { readonly status: "denied"; readonly decision: Decision }
  /** The caller gave up before the tool started. */
  | { readonly status: "aborted"; readonly error: unknown };
