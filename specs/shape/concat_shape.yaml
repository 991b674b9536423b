op: concat_shape
summary: Shapes joined end to end.
extends: _shape
vary:
  length: 1..6
  count: {values: [2, 1, 3], up_to: 16}
derive:
  # The first has `length` values if there is room, and the others one or two.
  lengths: >
    [min(length, 17 - count) if k == 0 else 1 + (count < 6 and k % 2) for k in range(count)]
inputs:
  input: shape[each] for each in lengths
outputs:
  output: shape[sum(lengths)]
rules:
  has_inputs: len(lengths) > 0
  none_empty: all(each > 0 for each in lengths)
