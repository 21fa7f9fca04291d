name: looks
cases: sums.csv
conditions:
  - {name: plain, user: "{{question}}"}
  - {name: terse, system: Reply with the number only., user: "{{question}}"}
score: exact
protocol: {looks: 3}
