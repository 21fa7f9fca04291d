name: recorded
cases: log.csv
conditions:
  - {name: v1, recorded: v1}
  - {name: v2, recorded: v2}
score: checks
