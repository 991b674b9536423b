op: greater_equal
summary: Whether the first is at least the second.
extends: greater
