op: bitwise_xor
summary: The bits set in just one.
extends: bitwise_and
