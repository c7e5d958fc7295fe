const MINIMAL = `
# The built-in rules stop destructive commands, injected instructions and leaked keys.
mode: block # or warn, audit, off
`;

const STANDARD = `${MINIMAL}
# Take the "# " off a block, and put in the names of your own tools. "*" matches any characters.

# registry:
#   denied: [drop_table]

# budget: # for a session, or else an agent's run, or else the whole process
#   max_steps: 100
#   max_usd: 2

# tools:
#   read_page:
#     effect: read
#     returns: untrusted # what it returns may not choose a sink's value
#   delete_file:
#     bounded:
#       allowed_paths: [./workspace]
#   send_payment:
#     effect: irreversible
#     deny_if: args.amount > 1000
#     approve_if: args.amount > 100 # waits for a person
#     max_calls: 3
#     sink: [recipient]
#     ledger: true # runs at most once, across retries and crashes
#     id_from: [invoice_id]

# rules:
#   - name: codename
#     pattern: 'project-\\d+'
#     action: deny
`;

const FULL = `${MINIMAL}
# Each block below is an example. Take the "# " off the ones that you want. "##" lines explain them.

## Which tools may be called at all. Names may hold "*", and a deny wins.
# registry:
#   denied: [drop_table]
#   allowed: ["read_*", get_customer, run_shell, delete_file, send_payment]
#   auto: false # true allows the names under "tools" where "allowed" is empty

## Settings by tool. Every entry whose name matches applies.
# tools:
#   read_page:
#     effect: read # or idempotent, irreversible
#     returns: untrusted # what it returns may not choose a sink's value
#     timeout: 30 # seconds for one attempt
#     retries: 2
#     bounded:
#       allowed_hosts: ["*.example.com"]
#       url_param: url
#   get_customer:
#     protect: { ttl: 300, entity_param: customer_id } # reuses a recent result
#     polling: true # repeats are not a loop
#     bounded:
#       schema: { customer_id: { type: string } }
#       output_schema: { name: { type: string } }
#       entity_param: customer_id
#       entity_pattern: 'cus_\\w+'
#   run_shell:
#     skip_rules: [process_spawn]
#     bounded:
#       allowed_commands: [git, ls]
#       denied_commands: [rm]
#   delete_file:
#     requires_grant: true # only with arguments that the app has granted
#     bounded:
#       allowed_paths: [./workspace]
#       path_param: path
#   send_payment:
#     effect: irreversible
#     deny_if: args.amount > 1000
#     approve_if: args.amount > 100 # waits for a person
#     max_calls: 3 # in one session
#     sink: [recipient]
#     ledger: true # runs at most once, across retries and crashes
#     id_from: [invoice_id]

## What an agent, and any that it hands work to, may call.
# agents:
#   support: { allowed_tools: ["read_*", get_customer] }

## Seconds until a held call is answered as pending, and seconds that a person has to decide.
# approval:
#   wait: 20
#   timeout: 300

## What one session may use.
# budget:
#   max_usd: 2
#   max_tokens: 200000
#   max_steps: 40
#   max_duration: 600 # seconds

## Request headers that say who is asking. Name only those that your own proxy sets.
# identity: { session: x-thread-id, user: x-user-id, tenant: x-tenant }

## What a user, a tenant, a session or all may use in a window, by the UTC calendar. With no sum, max counts calls.
## The counts are kept where "sessions" says, which replicas must share.
# quotas:
#   - { name: daily_payments, per: user, every: 1d, tools: [send_payment], sum: args.amount, max: 500 }
#   - { name: monthly_spend, per: tenant, every: 1mo, max_usd: 200 } # or max_tokens

## Dollars a million tokens, for models that the built-in table lacks.
# prices:
#   my-model: { input: 0.5, output: 1.5 }

## How often the same calls may bring the same results.
# loop_guard:
#   max_repeats: 3

## Attempts at a result that fails its schema, and rounds for a model to correct its arguments.
# runner:
#   max_tool_retries: 3
#   max_llm_retries: 2

## Content rules, beside the built-in ones. Each has a pattern, keywords or detect.
# rules:
#   - name: codename
#     pattern: 'project-\\d+'
#     on: [input, tool_call, tool_result, output]
#     action: deny # or flag, modify
#   - { name: address, detect: email, on: [output], action: modify, replacement: "<email>" }

## Another action for a built-in rule or category. "builtin_rules: false" turns them all off.
# builtin_rules:
#   process_spawn: deny

## Files of more rules, and modules that export guards.
# rule_packs: []
# guards: []

## What is masked in telemetry besides secrets.
# redaction:
#   personal_data: [email, phone, card, iban, ssn, ip]
#   fields: [date_of_birth]

## What becomes of a tool result that looks like an injected instruction.
# detector:
#   action: flag # or quarantine, deny, off

## Models that judge tool results, asked in order.
# review:
#   - { type: ollama, model: llama3.2 }

## What happens when a call obeys an injected passage, or untrusted content reaches a sink.
# taint:
#   action: deny # or ask
#   infer: true # with no labels, stops a call that obeys an injected passage
#   graded: true # a sink may take a record's own field, such as a mail's sender

## Repairs a history that the provider would refuse.
# message_validator: true

## Limits on one request's history.
# history_guard:
#   max_tokens: 100000
#   max_messages: 200
#   on_limit: deny # or trim
#   on_drop: flag # or deny, off

## Where ledgered calls and tasks are recorded: memory, file, redis (url) or postgres (dsn).
# action_ledger:
#   storage: file
# task_ledger:
#   storage: file
# tasks:
#   settle_invoice: { ledger: true, id_from: [invoice_id] }

## A signed receipt for each ledgered call.
# audit_receipt:
#   agent_id: billing
#   signing_key_env: RECEIPT_KEY

## Where counts, budgets and quotas, saved run state, and conversation memory are kept.
# sessions:
#   storage: file
# state_flush:
#   storage: file
#   flush_on: [cancel, disconnect, error]
# memory:
#   storage: file
`;

export const TEMPLATES = { minimal: MINIMAL, standard: STANDARD, full: FULL };
