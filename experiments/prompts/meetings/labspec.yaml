# Do two worked examples help a small model to find the day of a meeting?
name: meetings
version: 1
cases: cases.csv
factors: [mention] # whether the right day is the first, middle or last that the message names
conditions:
  - name: plain
    system: &task Answer the question about the message briefly.
    user: &question "Message: {{message}}\nOn which day is the meeting?"
  - name: examples
    system: *task
    turns:
      - user: "Message: Saturday is no good, so come on Sunday.\nOn which day is the meeting?"
        assistant: Sunday
      - user: "Message: We gather on Saturday, as the hall is closed on Sunday.\nOn which day is the meeting?"
        assistant: Saturday
    user: *question
# Right is the day alone, or in a sentence with no other capital, such as "It is on Monday."
# Every message names two days or more, so a reply that repeats the message is wrong.
score: {kind: regexp, pattern: '^(The|It)?[^A-Z]*{{expected}}[^A-Z]*$'}
protocol:
  max_tokens: 24
