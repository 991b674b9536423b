op: logical_not
summary: Whether each element is false.
extends: [_unary, _booleans]
accuracy: exact
