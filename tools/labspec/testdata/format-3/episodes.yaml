name: episodes
cases: orders.jsonl
tools:
  - {name: lookup_order, description: Returns an order's item and status., parameters: &order {type: object, properties: {order: {type: string}}, required: [order]}, returns: "{{order}}"}
  - {name: refund, description: Refunds an order in full., parameters: *order, returns: Refunded.}
writes: [refund]
followups: later
conditions:
  - {name: full, user: &task "{{task}}"}
  - {name: middle, user: *task, context: {policy: drop_middle, chars: 150}}
  - {name: masked, user: *task, context: {policy: mask_results, chars: 150}}
  - {name: summary, user: *task, context: {policy: summarize, chars: 150}}
  - {name: small, user: *task, context: {policy: overflow, chars: 150}}
scores:
  calls: {kind: tool_calls, expected: gold}
  drift: {kind: drift, expected: gold}
