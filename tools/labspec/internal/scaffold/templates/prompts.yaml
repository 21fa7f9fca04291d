# Every case is asked under every condition. Edit, and try it with: labspec run
# Before you claim a result, fix the design with labspec freeze. A later change then needs a new version.
name: <% printf "%q" .Name %>
version: 1

cases: cases.csv # expected holds the answer, and the other columns fill the templates

conditions:
  - name: plain
    user: "{{question}}"
  - name: terse
    system: Reply with the number only.
    user: "{{question}}"

# answer finds the reply's answer, and compares it as a number, a letter, mathematics or text.
# Other kinds: exact, one_of, contains, regexp, number, f1, checks, fields, json_schema, command, judge, preference.
score: answer
