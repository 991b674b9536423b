"""One mutant as a backend for `tvcheck`. The variable MUTANT holds its id."""

import os

import pyopencl as cl

from tvcheck.backends.opencl import OpenCL

from .mutator import Kernel, mutants


class Replay(OpenCL):
    """It makes the same change for every type whose kernel has that line."""

    def build(self, source: str) -> cl.Program:
        id = os.environ["MUTANT"]
        template, *names = id.partition(":")[0].split("/")
        for position, name in enumerate(names):
            if f"void {name}_kernel(" in source:
                kernel = Kernel(template, "".join(names[:position]), f"{name}_kernel", source)
                for mutant in mutants(kernel):
                    if mutant.id == id:
                        return super().build(mutant.source)
        raise NotImplementedError("this program does not have the mutant's line")
