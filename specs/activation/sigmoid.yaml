op: sigmoid
summary: The logistic function.
extends: _activation
data:
  - whole_range: {input: uniform * 1.1 * log(highest(T))}
accuracy:
  bound: relative(result, T) * 2 * (1 + abs(input))
  exact_at_specials: true
