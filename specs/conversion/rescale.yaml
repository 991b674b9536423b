op: rescale
summary: Integers scaled by multiplier / 2**shift between two zero points, and saturated.
extends: _any_shape
types:
  - {T: [int8, int16, int32], OUT: [int8, int16, int32], profile: PRO-INT}
  - {T: int48, OUT: [int8, int16, int32], profile: EXT-INT16}
vary:
  scale32: {values: [true, false], where: not value or T != int48}
  per_channel: {values: [false, true], when: rank > 0}
  input_unsigned: {values: [false, true], when: narrow}
  output_unsigned: {values: [false, true], when: narrow and not input_unsigned}
  rounding_mode:
    values: [SINGLE_ROUND, DOUBLE_ROUND, INEXACT_ROUND]
    where: (scale32 or value != DOUBLE_ROUND) and not (output_unsigned and value == INEXACT_ROUND)
  input_zp:
    values: "zero_points(T) if T == int8 else [0, -32768]"
    when: T == int8 or input_unsigned
  output_zp:
    values: "zero_points(OUT) if OUT == int8 else [0, -32768]"
    when: OUT == int8 or output_unsigned
  # The scale is about 2**power. FITTED maps the input's range onto the output's.
  power: [FITTED, -32, -16, -5, -2, -1, 0, 3, 28]
  mantissa: [RANDOM, ONLY_ONE, LARGEST, TINY]
derive:
  narrow: bits(T) <= 16 and bits(OUT) <= 16
  MT: int32 if scale32 else int16
  NC: shape[-1] if per_channel else 1
  one: 2**(bits(MT) - 2)
  low: one if mantissa in [RANDOM, ONLY_ONE] else 0 if mantissa == TINY else 2 * one - 1
  high: one if mantissa == ONLY_ONE else 100 if mantissa == TINY else 2 * one - 1
  base: bits(MT) - 2 - (bits(OUT) - bits(T) if power == FITTED else power)
  least: 17 if input_unsigned and scale32 else 2
  shifts: min(max(base + per_channel * draw('jitter', int8, [NC]), least), 62)
  multipliers: draw('random', MT, [NC], low, high)
  scale: max(multipliers, 1) / 2.0**shifts
  # With scale32 a value has fewer bits than its shift; without, the result fits in 32 bits.
  reach: 2.0**(shifts - 1) if scale32 else (2**31 - 2**9) / scale
  results: min(highest(OUT), scale * min(reach, highest(T)))
inputs:
  input: T[*shape]
  multiplier: MT[NC] = multipliers
  shift: int8[NC] = shifts
  input_zp: T[1] = input_zp
  output_zp: OUT[1] = output_zp
outputs:
  output: OUT[*shape]
attrs:
  scale32: bool
  rounding_mode: [SINGLE_ROUND, DOUBLE_ROUND, INEXACT_ROUND]
  per_channel: bool
  input_unsigned: bool
  output_unsigned: bool
inplace: [input]
rules:
  input_zero_point: T == int8 or input_zp == 0 or (T == int16 and input_unsigned and input_zp == -32768)
  output_zero_point: >
    OUT == int8 or output_zp == 0 or (OUT == int16 and output_unsigned and output_zp == -32768)
  no_scale32_for_int48: not scale32 or T != int48
  double_round_needs_scale32: scale32 or rounding_mode != DOUBLE_ROUND
  one_side_unsigned: not (input_unsigned and output_unsigned)
  unsigned_is_narrow: not (input_unsigned or output_unsigned) or max(bits(T), bits(OUT)) <= 16
  channels_need_an_axis: not per_channel or len(shape) > 0
  one_scale_for_each_channel: NC == (shape[-1] if per_channel else 1)
needs:
  EXT-DOUBLEROUND: rounding_mode == DOUBLE_ROUND
  EXT-INEXACTROUND: rounding_mode == INEXACT_ROUND
limits:
  input: {range: input_zp - reach..input_zp + reach - 1, when: not input_unsigned}
data:
  - random
  - ties: {input: input_zp + (round(uniform**3 * results) + 0.5) / scale + jitter * coin}
  - in_range: {input: input_zp + 1.25 * uniform * results / scale}
  - at_saturation:
      input: input_zp + (where(coin, lowest(OUT), highest(OUT)) - output_zp + small / 2) / scale
  - specials
  - wide
cover:
  - T, OUT, scale32, rounding_mode
  - rounding_mode, power, mantissa
  - T, OUT, input_unsigned, output_unsigned, input_zp != 0, output_zp != 0
cases:
  - {shape: [2, 17, 33], per_channel: true}
  - {shape: [259], mantissa: ONLY_ONE, power: -2}
  - {shape: [259], rounding_mode: DOUBLE_ROUND, power: -5, T: [int8, int16, int32]}
accuracy:
  when: rounding_mode == INEXACT_ROUND
  bound: 0.5 + (3 * abs(result - output_zp) + abs(result)) * 2**-24
