op: log
summary: The natural logarithm; NaN below zero.
extends: [_unary, _floats]
data:
  - random: {input1: abs(random)}
  - near_one: {input1: 1 + uniform**3 / 2}
accuracy:
  bound: epsilon(T) * max(5 * abs(result), 0.5)
  exact_at_specials: true
monotonic: true
