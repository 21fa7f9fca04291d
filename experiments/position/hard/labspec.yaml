# The hard design: 48 facts, five depths and absent, with all three traps.
difficulty: hard
