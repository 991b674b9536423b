# How tvcheck calls the kernel in add.cl. A line such as "when: output.rank <= 4" narrows it.
# docs/recipes.md has the other keys: named values, layouts, several launches and scratch buffers.
entry: add
op: add
types: float32
args: [input1, input2, output, output.size, output.rank, output.shape, input1.shape, input2.shape]
global: round_up(output.size, 64)
local: 64
options: -cl-std=CL1.2
modes: [inplace]
