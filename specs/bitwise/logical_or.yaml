op: logical_or
summary: Whether either is true.
extends: logical_and
