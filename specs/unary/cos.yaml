op: cos
summary: The cosine of an angle in radians.
extends: sin
accuracy:
  bound: sqrt(epsilon(T)) * (1 + abs(input1))
  exact_at_specials: true
