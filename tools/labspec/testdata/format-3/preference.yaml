name: preference
cases: sums.csv
limit: 2
conditions:
  - {name: plain, user: "{{question}}"}
  - {name: terse, system: Reply with the number only., user: "{{question}}"}
score: {kind: preference, asks: "Which is the clearer answer?"}
