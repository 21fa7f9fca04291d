# Every case is asked under every condition. After any change here or in the cases, raise the
# version and run: labspec freeze prompts --config labspec.yaml
name: <% printf "%q" .Name %>
version: 1

cases: cases.csv # columns id and expected, and any others for the templates

conditions:
  - name: plain
    user: "{{question}}"
  - name: terse
    system: Reply with the number only.
    user: "{{question}}"

score: exact # or one_of, contains, regexp, number, json_field

protocol:
  max_tokens: 256
