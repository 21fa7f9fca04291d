name: carry
cases: orders.jsonl
tools:
  - {name: refund, description: Refunds an order in full., parameters: {type: object, properties: {order: {type: string}}}, returns: Refunded., writes: true}
conditions:
  - {name: plain, user: "{{task}}"}
scores:
  calls: {kind: tool_calls, expected: gold}
  tone: {kind: judge, asks: "Is it polite?", max: 3}
protocol: {tpm: 1000000}
