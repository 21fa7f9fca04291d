name: shards
limit: 3
cases: sums.csv
conditions:
  - {name: plain, user: "{{question}}"}
  - {name: terse, system: Reply with the number only., user: "{{question}}"}
score: exact
protocol: {rpm: 60}
