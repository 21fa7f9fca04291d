name: choice
cases: more-sums.csv
conditions:
  - {name: plain, user: "{{question}}"}
  - {name: terse, system: Reply with the number only., user: "{{question}}"}
  - {name: brief, system: Reply with the number only., user: "{{question}} Be brief."}
score: {kind: exact, strict: true}
choose: {margin: 0.05}
protocol: {looks: 2}
prices:
  labspec-simulated: {input: 2, output: 8, cached_input: 0.5, above: {tokens: 100000, input: 4, output: 16}}
