op: reduce_product
summary: The product along an axis.
extends: [_reduction, _keeps_axis, _floats]
derive:
  # Factors from 1/most to most keep every partial product normal, in any order.
  most: 2**((7 if T == float16 else 60) / length)
limits:
  input:
    then: >
      where(finite(input) & (input != 0),
            where(input < 0, -1, 1) * min(max(abs(input), 1 / most), most), input)
data:
  - random: {input: "where(coin, -1, 1) * min(most, 4)**uniform"}
  - last_is_negative: {input: "where(place == length - 1, -1, 1)"}
  - positive
  - few_specials: {input: "where(chance < 0.7 / length, specials, random)"}
  - specials
accuracy:
  # Past this many factors, the bound is beyond float64, so anything goes.
  let: {most_factors: 1200 / epsilon(T)}
  bound: >
    where(shape[axis] > most_factors, inf, max(abs(result), smallest_normal(T))
          * ((1 + epsilon(T) / 2)**min(shape[axis], most_factors) - 1))
