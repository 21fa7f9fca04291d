name: skills
agent: claude-code
sandbox: none
cases: sums.csv
limit: 1
conditions:
  - {name: old, user: "{{question}}", skills: [skills/old.md]}
  - {name: new, user: "{{question}}", skills: [skills/new.md]}
