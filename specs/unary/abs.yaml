op: abs
summary: The magnitude of each element.
extends: [_unary, _numbers]
limits:
  input1: {range: -highest(T)..highest(T)}
accuracy: exact
monotonic: true
