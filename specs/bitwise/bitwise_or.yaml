op: bitwise_or
summary: The bits set in either.
extends: bitwise_and
