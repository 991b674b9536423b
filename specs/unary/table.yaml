op: table
summary: A look-up. int16 interpolates between 513 entries, with 7 bits of fraction.
extends: _unary
types:
  - {T: int8, OUT: int8, profile: PRO-INT}
  - {T: int16, OUT: int32, profile: EXT-INT16}
vary:
  curve: [NOISE, RISING, FALLING]
derive:
  entries: 256 if T == int8 else 513
  # The step between two int16 entries must fit in 16 bits.
  most: 127 if T == int8 else 16383
  noise: draw('random', T, [entries], -most - 1, most)
  rising: min(lowest(T) + position([entries], 0) * (1 if T == int8 else 128), highest(T))
inputs:
  table: T[entries] = noise if curve == NOISE else rising if curve == RISING else -1 - rising
outputs:
  output: OUT[*shape]
data: [edges]
accuracy: exact
