op: rsqrt
summary: One over the square root; NaN below zero.
extends: [_unary, _floats]
data:
  - random: {input1: abs(random)}
accuracy: {ulp: 2, exact_at_specials: true}
monotonic: true
