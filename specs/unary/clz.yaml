op: clz
summary: The number of leading zero bits.
extends: _unary
types:
  - {T: int32, profile: PRO-INT}
data: [edges]
accuracy: exact
