name: program
cases: sums.csv
limit: 1
program: [sh, agent.sh]
workspace: repo
conditions:
  - {name: plain, user: "{{question}}"}
  - {name: terse, user: "{{question}} Be brief."}
scores:
  tests: {kind: command, run: [grep, -q, "{{expected}}", answer.json]}
