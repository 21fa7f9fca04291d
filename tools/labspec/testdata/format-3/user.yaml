name: user
cases: orders.jsonl
tools:
  - {name: refund, description: Refunds an order in full., parameters: {type: object, properties: {order: {type: string}}}, returns: Refunded., writes: true}
simulated_user: {system: "You are a customer who wants a refund of {{id}}."}
max_calls: 6
conditions:
  - {name: plain, system: You help the customers of a shop.}
score: {kind: tool_calls, expected: gold}
