op: resize
summary: An NHWC tensor sampled at scaled positions, by nearest neighbour or bilinearly.
types:
  - {T: int8, OUT: int8, mode: NEAREST_NEIGHBOR, profile: PRO-INT}
  - {T: int8, OUT: int32, mode: BILINEAR, profile: PRO-INT}
  - {T: int16, OUT: int16, mode: NEAREST_NEIGHBOR, profile: EXT-INT16}
  - {T: int16, OUT: int48, mode: BILINEAR, profile: EXT-INT16}
  - {T: float32, OUT: float32, mode: [NEAREST_NEIGHBOR, BILINEAR], profile: PRO-FP}
  - {T: float16, OUT: float16, mode: [NEAREST_NEIGHBOR, BILINEAR], profile: PRO-FP}
  - {T: bfloat16, OUT: bfloat16, mode: [NEAREST_NEIGHBOR, BILINEAR], profile: EXT-BF16}
vary:
  N: small
  C: tails
  # Numerator and denominator. Floats round a position's fraction, so theirs stay exact.
  ratio:
    length: 2
    each:
      values: [[2, 1], [1, 1], [4, 2], [1, 2], [3, 2], [4, 1], [7, 3], [5, 7], [6, 7], [1, 15], [256, 1], [2048, 1365]]
      where: value[0] <= 256 or not is_float(T)
  # The first sample's position, and how many pixels lie unused beyond the last one.
  origin: {length: 2, each: [0, -0.25, -1, 0.5, 16]}
  unused: {length: 2, each: [0, 1, 16]}
  OH: {values: small, up_to: 16383, where: "value * ratio[0][1] < 16340 * ratio[0][0]"}
  OW: {values: tails, up_to: 16383, where: "value * ratio[1][1] < 16340 * ratio[1][0]"}
derive:
  scale: "[*ratio[0], *ratio[1]]"
  offset: "[min(floor(origin[k] * scale[2 * k]), 16 * scale[2 * k] - 1) for k in range(2)]"
  final: ["(OH - 1) * scale[1] + offset[0]", "(OW - 1) * scale[3] + offset[1]"]
  IH: max(final[0] // scale[0] + 1 + unused[0], 1)
  IW: max(final[1] // scale[2] + 1 + unused[1], 1)
  border: ["final[0] - (IH - 1) * scale[0]", "final[1] - (IW - 1) * scale[2]"]
inputs:
  input: T[N, IH, IW, C]
  scale: shape[4] = scale
  offset: shape[2] = offset
  border: shape[2] = border
outputs:
  output: OUT[N, OH, OW, C]
attrs: {mode: [NEAREST_NEIGHBOR, BILINEAR]}
rules:
  sizes_below_16384: max(IH, IW, OH, OW) < 16384
  scale_positive: scale > 0
  numerator_limit: scale[::2] <= 2048
  shrinks_less_than_16: scale[1::2] < 16 * scale[::2]
  offset_range: -scale[::2] <= offset < 16 * scale[::2]
  border_range: -16 * scale[::2] <= border < scale[::2]
  output_height: (OH - 1) * scale[1] == (IH - 1) * scale[0] - offset[0] + border[0]
  output_width: (OW - 1) * scale[3] == (IW - 1) * scale[2] - offset[1] + border[1]
data:
  - random
  - extremes: {when: not is_float(T)}
  - huge: {input: uniform * highest / 4, when: is_float(T)}
  - tiny: {input: uniform * sqrt(smallest_normal(T)), when: is_float(T)}
cover:
  - types, ratio[0][0] > 256, ratio[1][0] > 256
fast_paths:
  - {ratio: [[4, 2], [4, 2]], origin: [-0.25, -0.25], unused: [0, 0]}
  - {ratio: [[2, 1], [2, 1]], origin: [0, 0], unused: [0, 0]}
cases:
  - {N: 2, C: 5, OH: 9, OW: 17, ratio: [[3, 2], [5, 7]], origin: [-0.25, 0.5]}
  # Samples that lie midway between pixels, at scales that no float holds.
  - {N: 1, C: 1, OH: 37, OW: 67, ratio: [[10, 7], [14, 3]], origin: [0, 0]}
  - {N: 1, C: 1, OH: 1, OW: 16383, ratio: [[1, 1], [1, 1]], T: int8}
  - {N: 1, C: 1, OH: 16383, OW: 1, ratio: [[1, 1], [1, 1]], T: int8}
accuracy:
  # TOSA's formula accepts anything where an input is infinite or NaN.
  bound: max(20 * relative(max(abs(input)), T), 0.006 * max(abs(input))) if all(finite(input)) else inf
