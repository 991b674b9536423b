op: select
summary: The second tensor where the first is true, and the third elsewhere.
types:
  - {T: bool, profile: PRO-INT or PRO-FP}
  - {T: [int8, int16, int32], profile: PRO-INT}
  - {T: [float32, float16], profile: PRO-FP}
  - {T: bfloat16, profile: EXT-BF16}
vary:
  rank: 0..6
  shape: {rank: rank, tails: [-1]}
broadcast: [input1, input2, input3]
inputs:
  input1: bool[*shape1]
  input2: T[*shape2]
  input3: T[*shape3]
outputs:
  output: T[*shape]
inplace: [input1, input2, input3]
rules:
  same_rank: len(shape1) == len(shape2) == len(shape3)
  broadcastable: >
    all(all(each[k] in [1, max(shape1[k], shape2[k], shape3[k])] for k in range(len(shape1)))
        for each in [shape1, shape2, shape3])
  output_shape: shape == [max(shape1[k], shape2[k], shape3[k]) for k in range(len(shape1))]
data:
  - random
  - specials
  - all_true: {input1: highest}
  - all_false: {input1: lowest}
cases:
  - {shape1: [17, 33], shape2: [17, 33], shape3: [17, 33]}
  - {shape1: [1, 1], shape2: [3, 37], shape3: [3, 37]}
  - {shape1: [3, 37], shape2: [3, 37], shape3: [1, 1]}
accuracy: exact
monotonic: true
