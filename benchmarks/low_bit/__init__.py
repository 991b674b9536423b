"""Model-written right and wrong kernels for the low-bit operators."""
