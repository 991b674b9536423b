op: bitwise_not
summary: Every bit inverted.
extends: [_unary, _integers]
accuracy: exact
