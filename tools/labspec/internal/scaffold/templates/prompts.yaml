# Every case is asked under every condition. After any change here or in the cases, raise the
# version and run: labspec freeze prompts --config labspec.yaml
name: <% printf "%q" .Name %>
version: 1

cases: cases.csv # expected holds the answer, and the other columns fill the templates

conditions:
  - name: plain
    user: "{{question}}"
  - name: terse
    system: Reply with the number only.
    user: "{{question}}"

# The other kinds are one_of, contains, regexp, number, json_field, json_schema, command and judge.
# For an answer inside a sentence, use {kind: number, extract: last_number} or {kind: contains, whole: true}.
score: exact

