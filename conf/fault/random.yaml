# Each episode draws a kind, a part, a size and an onset, or stays healthy. See docs/survive.md.
name: random
kinds: [actuator, dead, locked, reversed]  # any faults' names, your own too
healthy: 0.1  # the share of episodes with no fault
pairs: 0.2    # the share with two
cases: []     # faults with a `weight` each, to draw from in place of the three settings above
onset: null   # the last step of an episode at which a fault strikes; null: a third of the way
focus: 0.7    # how far training prefers the cases that go worst, from 0 to 1
