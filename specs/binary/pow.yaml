op: pow
summary: The first tensor to the power of the second.
extends: [_binary, _floats]
# Defined for finite values with a base of 0 or more. A base that may be flushed to zero needs a
# positive exponent.
limits:
  input1: {then: "where(finite(input1), abs(input1), 2)"}
  input2:
    range: where(input1 < smallest_normal(T), 0.125, lowest(T))..highest(T)
    then: where(finite(input2), input2, 1.5)
data:
  - whole_exponents: {input2: small}
  - near_simple_exponents: {input2: (small + 2) / 2 + uniform / 8}
  - wide: {input2: uniform}
  - near_one: {input1: 1 + uniform / 64, input2: 200 * uniform}
accuracy:
  let:
    power: input2 * log(input1)
    inner: epsilon(T) * max(5.5 * abs(power), 0.55 * abs(input2))
    outer: relative(result, T) * ((3 if T == float32 else 1) + 2 * abs(power + inner))
    error: result * expm1(inner) + outer
  # TOSA's formula overflows for huge exponents, and then accepts anything.
  bound: where((input1 == 0) | (input2 == 0), 0, where(finite(error), error, inf))
