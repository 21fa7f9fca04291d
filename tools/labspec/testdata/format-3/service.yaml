name: service
cases: searches.jsonl
models:
  search: {http: {url: "http://127.0.0.1:1/ask", body: {q: "{{prompt}}"}, answer: result.text}, version: stand-in}
conditions:
  - {name: deployed, role: search, user: "{{question}}"}
scores:
  right: answer
  found: {kind: recall, from: sources.id, expected: relevant}
