op: sin
summary: The sine of an angle in radians.
extends: [_unary, _floats]
data:
  - many_turns: {input1: 100 * uniform**3}
accuracy:
  bound: max(2 * sqrt(epsilon(T)) * abs(input1), pi * smallest_normal(T))
  exact_at_specials: true
