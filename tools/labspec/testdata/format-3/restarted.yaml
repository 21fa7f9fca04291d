name: restarted
cases: sums.csv
limit: 1
program: [sh, restarted.sh]
conditions:
  - {name: plain, user: "{{question}}"}
