op: greater
summary: Whether the first is above the second.
extends: equal
monotonic: true
