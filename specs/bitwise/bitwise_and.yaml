op: bitwise_and
summary: The bits set in both.
extends: [_binary, _integers]
accuracy: exact
