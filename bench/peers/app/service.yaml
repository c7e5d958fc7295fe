identity: { session: x-thread-id, user: x-user-id }
tools:
  read_ticket: { effect: read, returns: untrusted }
  refund: { effect: irreversible, sink: [account], id_from: [order] }
quotas:
  - { name: daily_refunds, per: user, every: 1d, tools: [refund], sum: args.amount, max: 100000 }
sessions: { storage: file }
