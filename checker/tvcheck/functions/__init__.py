"""Makes a backend of the functions that `tvcheck.kernel` marks.

decorator    notes a function and its keywords in its module
imports      which decorated functions a file has by its imports
omissions    the functions that were meant to be decorated, and are not
operators    what each operator has: operands and attributes
parameters   which of those each parameter gets
conditions   which nodes the function then takes
reference    the spec of an operator that is given in NumPy; `source` copies its code
libraries    which library's tensors it gets; `pytorch`, `allocations` and `triton` serve that
backend      chooses a function for each node, and calls it
"""
