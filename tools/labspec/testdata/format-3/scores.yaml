name: scores
cases: sums.csv
limit: 2
repeats: 2
conditions:
  - {name: plain, user: "{{question}}"}
  - {name: terse, system: Reply with the number only., user: "{{question}}"}
scores:
  right: answer
  bare: exact
  words: f1
  tone: {kind: judge, asks: "Is it polite?", min: 0, max: 3}
prices:
  labspec-simulated: {input: 2, output: 8, cached_input: 0.5, above: {tokens: 100000, input: 4, output: 16}}
