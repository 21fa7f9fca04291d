name: scores
cases: sums.csv
limit: 2
conditions:
  - {name: plain, user: "{{question}}"}
  - {name: terse, system: Reply with the number only., user: "{{question}}"}
scores:
  right: {kind: number, extract: last_number}
  says: {kind: contains, whole: true}
  valid: {kind: json_schema, schema: {type: integer}}
  tone: {kind: judge, asks: "Is it polite?", min: 0, max: 3}
prices:
  labspec-simulated: {input: 2, output: 8, cached_input: 0.5}
protocol: {max_tokens: 64, max_cost: 0.5, rpm: 600, tpm: 100000, resend: 1, min_complete: 0.95}
