name: holdout
cases: sums.csv
limit: 6
holdout: 0.5
conditions:
  - {name: plain, user: "{{question}}"}
  - {name: terse, system: Reply with the number only., user: "{{question}}"}
