op: exp
summary: The natural exponential.
extends: [_unary, _floats]
data:
  - whole_range: {input1: uniform * 1.1 * log(highest(T))}
accuracy:
  bound: relative(result, T) * ((3 if T == float32 else 1) + 2 * abs(input1))
  exact_at_specials: true
monotonic: true
