"""Clamp takes all rows of a view to lie one pitch apart, so it writes outside the view."""

from ctypes import c_int64, c_size_t

from one_op import F32, compute, op, report, tensor

# The first two of three rows, in each of two planes.
whole = tensor(F32, [5] * 6, 1, 3, 2)
part = op("view_3d", whole, *map(c_int64, (1, 2, 2)), *map(c_size_t, (4, 12, 0)))
report([1.0, 1.0, 5.0, 1.0, 1.0], compute(op("clamp", part, 0.0, 1.0)))
