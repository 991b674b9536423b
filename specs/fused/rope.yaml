op: rope
summary: Rotary position embedding, which turns pairs of each head's first features.
extends: _fused
vary:
  B: small
  S: tails
  H: small
  pairs: tails
  rest: {values: [0, 1, 2, 8, 17], up_to: 192}
  interleaved: [false, true]
derive:
  D: 2 * pairs + rest
inputs:
  input: T[B, S, H, D]
  cos: T[B, S, pairs]
  sin: T[B, S, pairs]
outputs:
  output: T[B, S, H, D]
attrs: {interleaved: bool}
inplace: [input]
rules:
  pairs_fit: 2 * pairs <= D
limits:
  cos: -1..1
  sin: -1..1
data:
  - random: {input: 2 * assorted, cos: uniform, sin: sqrt(1 - cos * cos) * plus_minus}
  # Tables that are scaled for a longer context hold no true sines and cosines.
  - any_tables: {input: 2 * assorted, cos: assorted / 2, sin: assorted / 2}
  - large: {input: highest(T) / 4 * assorted, cos: assorted / 4, sin: assorted / 4}
  - small_angles: {input: "where(coin, 100, 0.01) * assorted", cos: 1, sin: assorted / 512}
  - rare_specials: {cos: 0.75, sin: 0.5 * plus_minus}
cover:
  - T, interleaved, rest > 0, B > 1, H > 1, S > 1
cases:
  - {B: 2, S: 5, H: 4, pairs: 32}
  - {B: 2, S: 3, H: 5, pairs: 64, interleaved: true}
  - {B: 2, S: 1, H: 32, pairs: 64}
  - {B: 1, S: 67, H: 2, pairs: 16, rest: 48}
  - {B: 2, S: 3, H: 3, pairs: 32, rest: 192, interleaved: true}
  - {B: 1, S: 3, H: 2, pairs: 128}
