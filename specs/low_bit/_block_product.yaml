# A spec that extends this gives K and B, its number of blocks. It also derives `top`, the largest
# magnitude of a weight whose scale is 1, as a power of two, and `signed` if its scales have a sign.
vary:
  M: tails
  N: tails
derive:
  modest: (M + N) * K < 40000 and M * N < 5000
  column: position([M, K], 1)
  # Each column of weights holds every code, if there are enough rows.
  every_code: position([N, K], 0) + draw('random', uint8, [K])
  any_codes: draw('random', uint8, [N, K])
  signs: draw('plus_minus', int8, [N, B]) ** signed
  usual_scales: signs * (0.25 + abs(draw('assorted', float32, [N, B]))) / top
  whole_scales: signs * 2.0**draw('random', int8, [N, B], 0, 2) / top
  wild_scales: signs * 2.0**draw('random', int8, [N, B], -9, 5) / top * (draw('random', int8, [N, B], 0, 4) > 0)
  # 8 bits hold a row of zeros and one such value exactly, in blocks of any size.
  held: draw('plus_minus', int8, [M, 1]) * 127 * 2.0**draw('random', int8, [M, 1], -9, -6)
  alternate: (column + per_block(draw('coin', int8, [M, K]), 2)) % 2
work: (M + 100) * K * N * 2
fast_paths:
  - {M: 1}
data_per_case: 5
accuracy: derived
