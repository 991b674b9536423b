op: logical_and
summary: Whether both are true.
extends: [_binary, _booleans]
data:
  - first_true: {input1: highest}
  - first_false: {input1: lowest}
accuracy: exact
