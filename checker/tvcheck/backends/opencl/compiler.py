"""Compiles OpenCL C."""

import os
import warnings

import pyopencl as cl

# Drivers print warnings to stderr themselves, in the middle of a report.
_OPTIONS = ["-cl-std=CL1.2", "-w"]


def may_flush(device: cl.Device) -> bool:
    """Say whether the programs that are built for a device may turn subnormal floats into zero."""
    options = *_OPTIONS, *os.environ.get("PYOPENCL_BUILD_OPTIONS", "").split()
    keeps = device.single_fp_config & cl.device_fp_config.DENORM
    return not keeps or "-cl-denorms-are-zero" in options


def build(context: cl.Context, source: str) -> cl.Program:
    """Compile `source`. On failure, pyopencl raises a `cl.Error` with the compiler's log."""
    program = cl.Program(context, source)
    with warnings.catch_warnings():
        # Some drivers write a log even for a clean build.
        warnings.simplefilter("ignore", cl.CompilerWarning)
        program.build(_OPTIONS)
    return program
