op: logical_xor
summary: Whether just one is true.
extends: logical_and
