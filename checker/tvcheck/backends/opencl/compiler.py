"""Compiles OpenCL C."""

import warnings

import pyopencl as cl

# Drivers print warnings to stderr themselves, in the middle of a report.
_OPTIONS = ["-cl-std=CL1.2", "-w"]


def build(context: cl.Context, source: str) -> cl.Program:
    """Compile `source`. On failure, pyopencl raises a `cl.Error` with the compiler's log."""
    program = cl.Program(context, source)
    with warnings.catch_warnings():
        # Some drivers write a log even for a clean build.
        warnings.simplefilter("ignore", cl.CompilerWarning)
        program.build(_OPTIONS)
    return program
