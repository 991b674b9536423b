"""Measures suites against mechanical mutants of the OpenCL kernels; see docs/mutants.md."""
