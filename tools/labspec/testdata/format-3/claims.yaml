difficulty: basic
facts: 1
lengths: [6]
