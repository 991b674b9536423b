op: minimum
summary: The smaller of each pair.
extends: maximum
