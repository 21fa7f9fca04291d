name: plain
cases: sums.csv
limit: 3
conditions:
  - {name: plain, user: "{{question}}"}
  - {name: terse, system: Reply with the number only., user: "{{question}}"}
prices:
  labspec-simulated: {input: 2, output: 8, cached_input: 0.5, above: {tokens: 100000, input: 4, output: 16}}
protocol: {max_cost: 1, rpm: 600}
