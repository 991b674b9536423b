op: tanh
summary: The hyperbolic tangent.
extends: _activation
data:
  - whole_range: {input: uniform * 1.1 * log(highest(T))}
accuracy:
  let:
    ulps: 4 * ((3 if T == float32 else 1) + 2 * abs(input))
  bound: max(relative(result, T) * ulps, 0.5 * epsilon(T))
  exact_at_specials: true
