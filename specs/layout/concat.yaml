op: concat
summary: Tensors joined along an axis that they have.
extends: [_moves, _along_axis]
types:
  - {T: bool, profile: PRO-INT or PRO-FP}
  - {T: [int8, int32], profile: PRO-INT}
  - {T: int16, profile: EXT-INT16}
  - {T: [float32, float16], profile: PRO-FP}
  - {T: bfloat16, profile: EXT-BF16}
  - {T: float8_e4m3, profile: EXT-FP8E4M3}
  - {T: float8_e5m2, profile: EXT-FP8E5M2}
vary:
  count: {values: [2, 1, 3, 5], up_to: 64}
  # The later inputs take these sizes along the axis, in turn.
  others: {length: "min(count - 1, 2)", each: [small, 8, 17]}
derive:
  shapes: "[put(shape, axis, others[(k - 1) % 2]) if k else shape for k in range(count)]"
inputs:
  input1: T[*each] for each in shapes
outputs:
  output: T[*put(shapes[0], axis, sum(each[axis] for each in shapes))]
rules:
  has_inputs: len(shapes) > 0
  axis_in_range: 0 <= axis < len(shapes[0])
  same_rank: all(len(each) == len(shapes[0]) for each in shapes)
  same_other_axes: >
    all(put(each, axis, 0) == put(shapes[0], axis, 0) for each in shapes
        if len(each) == len(shapes[0]))
