"""The `opencl` backend: every operator as OpenCL C 1.2."""

from tvcheck.backends.opencl.backend import OpenCL

__all__ = ["OpenCL"]
