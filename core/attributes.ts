/** Attribute names: OpenTelemetry GenAI conventions v1.41.1, then Belay's own. */
export const ATTR_OPERATION = "gen_ai.operation.name";
export const ATTR_PROVIDER = "gen_ai.provider.name";
export const ATTR_CONVERSATION_ID = "gen_ai.conversation.id";
export const ATTR_USER_ID = "user.id";
export const ATTR_TENANT_ID = "belay.tenant.id";
export const ATTR_AGENT_NAME = "gen_ai.agent.name";
export const ATTR_DATA_SOURCE_ID = "gen_ai.data_source.id";
export const ATTR_OUTPUT_TYPE = "gen_ai.output.type";

export const ATTR_REQUEST_MODEL = "gen_ai.request.model";
export const ATTR_REQUEST_STREAM = "gen_ai.request.stream";
export const ATTR_REQUEST_TEMPERATURE = "gen_ai.request.temperature";
export const ATTR_REQUEST_TOP_P = "gen_ai.request.top_p";
export const ATTR_REQUEST_TOP_K = "gen_ai.request.top_k";
export const ATTR_REQUEST_MAX_TOKENS = "gen_ai.request.max_tokens";
export const ATTR_REQUEST_SEED = "gen_ai.request.seed";
export const ATTR_REQUEST_STOP_SEQUENCES = "gen_ai.request.stop_sequences";
export const ATTR_REQUEST_FREQUENCY_PENALTY = "gen_ai.request.frequency_penalty";
export const ATTR_REQUEST_PRESENCE_PENALTY = "gen_ai.request.presence_penalty";
export const ATTR_REQUEST_CHOICE_COUNT = "gen_ai.request.choice.count";

export const ATTR_RESPONSE_ID = "gen_ai.response.id";
export const ATTR_RESPONSE_MODEL = "gen_ai.response.model";
export const ATTR_FINISH_REASONS = "gen_ai.response.finish_reasons";
export const ATTR_TIME_TO_FIRST_CHUNK = "gen_ai.response.time_to_first_chunk";
export const ATTR_EMBEDDING_DIMENSIONS = "gen_ai.embeddings.dimension.count";

export const ATTR_INPUT_TOKENS = "gen_ai.usage.input_tokens";
export const ATTR_OUTPUT_TOKENS = "gen_ai.usage.output_tokens";
export const ATTR_CACHE_READ_TOKENS = "gen_ai.usage.cache_read.input_tokens";
export const ATTR_CACHE_WRITE_TOKENS = "gen_ai.usage.cache_creation.input_tokens";
export const ATTR_REASONING_TOKENS = "gen_ai.usage.reasoning.output_tokens";

export const ATTR_INPUT_MESSAGES = "gen_ai.input.messages";
export const ATTR_OUTPUT_MESSAGES = "gen_ai.output.messages";
export const ATTR_SYSTEM_INSTRUCTIONS = "gen_ai.system_instructions";
export const ATTR_TOOL_DEFINITIONS = "gen_ai.tool.definitions";

export const ATTR_TOOL_NAME = "gen_ai.tool.name";
export const ATTR_TOOL_TYPE = "gen_ai.tool.type";
export const ATTR_TOOL_CALL_ID = "gen_ai.tool.call.id";
export const ATTR_TOOL_ARGUMENTS = "gen_ai.tool.call.arguments";
export const ATTR_TOOL_RESULT = "gen_ai.tool.call.result";

export const ATTR_RETRIEVAL_QUERY = "gen_ai.retrieval.query.text";
export const ATTR_RETRIEVAL_DOCUMENTS = "gen_ai.retrieval.documents";
/** The conventions' release has no names for a handoff, so these two come from their next draft. */
export const ATTR_TRANSFER_MODE = "gen_ai.transfer.mode";
export const ATTR_TRANSFER_TARGET = "gen_ai.transfer.target.name";

export const ATTR_ERROR_TYPE = "error.type";
export const ATTR_SERVER_ADDRESS = "server.address";
export const ATTR_SERVER_PORT = "server.port";
export const ATTR_SERVICE_NAME = "service.name";

export const ATTR_GUARD_ACTION = "belay.guard.action";
export const ATTR_GUARD_VERDICT = "belay.guard.verdict";
export const ATTR_GUARD_NAME = "belay.guard.name";
export const ATTR_GUARD_REASON = "belay.guard.reason";
export const ATTR_TAINT_ARGUMENT = "belay.taint.argument";
export const ATTR_TAINT_SOURCE_TOOL = "belay.taint.source.tool";
export const ATTR_TAINT_SOURCE_CALL_ID = "belay.taint.source.call_id";
export const ATTR_TAINT_SOURCE_SPAN_ID = "belay.taint.source.span_id";
export const ATTR_TAINT_SOURCE_TRACE_ID = "belay.taint.source.trace_id";
export const ATTR_TAINT_PASSAGE_START = "belay.taint.passage.start";
export const ATTR_TAINT_PASSAGE_END = "belay.taint.passage.end";
/** These two are content, and are recorded only while capture is on. */
export const ATTR_TAINT_PASSAGE = "belay.taint.passage";
export const ATTR_TAINT_VALUE = "belay.taint.value";
export const ATTR_APPROVAL_ID = "belay.approval.id";
export const ATTR_APPROVAL_STATUS = "belay.approval.status";
export const ATTR_APPROVAL_BY = "belay.approval.decided_by";
export const ATTR_POLICY_HASH = "belay.policy.hash";
export const ATTR_LEDGER_KEY = "belay.ledger.key";
export const ATTR_TASK_NAME = "belay.task.name";
export const ATTR_RECEIPT_ID = "belay.receipt.id";
export const ATTR_RECEIPT_HASH = "belay.receipt.hash";
export const ATTR_COST_USD = "belay.cost.usd";
/** On each span of the decision endpoint. */
export const ATTR_DECISION_ID = "belay.decision.id";
/** The span is only the check of a result whose call has a span elsewhere, or none. */
export const ATTR_DECISION_UNMATCHED = "belay.decision.unmatched";
/** Why a span ended before its work did: `abandoned` or `interrupted`; or `unreported`, while a result may yet come. */
export const ATTR_INCOMPLETE = "belay.incomplete";
/** A resource attribute that marks the spans of one `belay run`. */
export const ATTR_RUN_ID = "belay.run.id";

export const EVENT_FINDING = "belay.finding";
/** On a run's span, with the agents' names as `from` and `to`. */
export const EVENT_HANDOFF = "belay.handoff";

/** The operations that a provider bills. Only their spans count towards tokens and cost. */
export const MODEL_OPERATIONS: ReadonlySet<unknown> = new Set([
  "chat",
  "generate_content",
  "text_completion",
  "embeddings",
]);
