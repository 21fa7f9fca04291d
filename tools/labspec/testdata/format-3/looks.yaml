name: looks
cases: sums.csv
conditions:
  - {name: plain, user: "{{question}}"}
  - {name: terse, system: Reply with the number only., user: "{{question}}"}
score: {kind: exact, strict: true}
protocol: {looks: 3}
