entry: product
op: matmul
types: float32
when: A.shape[0] == 1
let: {depth: "A.shape[2]"}
layouts: {B: N W C}
args: [A, B, output, depth]
global: output.shape[1], output.shape[2]
precision: tf32
unchecked: unused
