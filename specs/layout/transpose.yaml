op: transpose
summary: The axes in another order; output axis i is input axis perms[i].
extends: _moves
vary:
  rank: 1..6
  # Every order up to rank 4, and a spread of them beyond.
  perms: permutations(rank)[::-1 if rank < 5 else -17 if rank == 5 else -101]
  shape: {rank: rank, tails: [-1, "perms[-1] if perms[-1] != rank - 1 else -2"]}
inputs:
  input1: T[*shape]
outputs:
  output: T[*[shape[axis] for axis in perms]]
attrs: {perms: int32}
rules:
  one_perm_for_each_axis: len(perms) == len(shape)
  perms_in_range: all(0 <= axis < len(shape) for axis in perms)
  perms_differ: all(perms[k] not in perms[:k] for k in range(len(perms)))
cases:
  - {shape: [35, 67], perms: [1, 0]}
  - {shape: [32, 64], perms: [1, 0]}
  - {shape: [2, 3, 7, 17], perms: [0, 3, 1, 2]}
  - {shape: [2, 17, 3, 7], perms: [0, 2, 3, 1]}
  - {shape: [2, 3, 2, 3, 2, 3], perms: [0, 1, 3, 2, 4, 5]}
