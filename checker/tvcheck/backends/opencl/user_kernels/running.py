"""Carries out a recipe's launches on one call's arrays."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyopencl as cl

from tvcheck.backends.opencl.user_kernels.arguments import Argument, Parameter
from tvcheck.backends.opencl.user_kernels.building import Built, check_count
from tvcheck.backends.opencl.user_kernels.launches import Launch
from tvcheck.backends.opencl.user_kernels.local_memory import Flood
from tvcheck.backends.opencl.user_kernels.poison import Poison
from tvcheck.backends.opencl.user_kernels.recipes import Recipe
from tvcheck.backends.opencl.user_kernels.scratch import GuardedScratch
from tvcheck.backends.opencl.user_kernels.tensors import Base, Pixels, Tensor
from tvcheck.backends.opencl.user_kernels.transfer import Transfer
from tvcheck.results.outcome import OutcomeError
from tvcore.userfiles.node_expression import Names


class Runner:
    """Between launches all data is on the host, so a stray write is put down to its own launch."""

    def __init__(self, context: cl.Context) -> None:
        self._queue = cl.CommandQueue(context)
        self._flood = Flood(self._queue)
        # A cl.Kernel holds its arguments until it is enqueued, and all callers share it.
        self._lock = threading.Lock()

    def run(self, recipe: Recipe, kernels: Sequence[Built], names: Names, poison: Poison) -> None:
        names = dict(names)
        buffers: list[GuardedScratch] = []
        for number, scratch in enumerate(recipe.scratch, 1):
            buffers.append(GuardedScratch(scratch, names, poison, number))
            names[scratch.name] = buffers[-1].tensor
        for launch, built in zip(recipe.launches, kernels, strict=True):
            damage = [self._launch(launch, built, names, poison)]
            damage += [buffer.damage() for buffer in buffers]
            if first := next(filter(None, damage), ""):
                raise OutcomeError("fail", f"{first}, by {launch.entry}", "overrun")

    def _launch(self, launch: Launch, built: Built, names: Names, poison: Poison) -> str:
        """Launch a kernel, and return what it has written outside its images."""
        whole, group = launch.work_sizes(names)
        if 0 in whole:  # A shape value may be empty, and a launch may not.
            return ""
        given = launch.values(names)
        check_count(launch, built.parameters, len(given))
        pairs = zip(given, built.parameters, strict=True)
        passed = [(argument, argument.suited(value, to), to) for (argument, value), to in pairs]
        _refuse_shared_images(passed)
        transfer = Transfer(self._queue, None if built.reads_image_sizes else poison)
        try:
            values = [argument.bind(value, to, transfer) for argument, value, to in passed]
            if built.has_prologue:
                sizes = [value.size for value in values if isinstance(value, cl.LocalMemory)]
                values += map(np.uint32, [poison.word(), *sizes])
            with self._lock:
                for index, value in enumerate(values):
                    built.kernel.set_arg(index, value)
                if built.needs_flood:
                    self._flood(poison.word())
                event = cl.enqueue_nd_range_kernel(self._queue, built.kernel, whole, group or None)
            return transfer.finish(event)
        except cl.Error as error:
            shown = f"global {list(whole)}" + (f" and local {list(group)}" if group else "")
            raise OutcomeError("crash", f"{launch.entry}, with {shown}: {error}") from None


def _refuse_shared_images(passed: Sequence[tuple[Argument, Any, Parameter]]) -> None:
    """An image is a copy, so it cannot show what another argument does to the same memory."""
    tensors = [each for each in passed if isinstance(each[1], Tensor | Base | Pixels)]
    for argument, image, parameter in tensors:
        if not isinstance(image, Pixels):
            continue
        for _, other, declared in tensors:
            if other.array is not image.array and np.may_share_memory(other.array, image.array):
                argument.expression.fail(
                    "an image cannot be run in place; take inplace out of modes"
                )
            is_alike = isinstance(other, Pixels) and other.sizes == image.sizes
            is_alike = is_alike and declared.is_written and declared.type == parameter.type
            if parameter.is_written and other.array is image.array and not is_alike:
                argument.expression.fail(
                    f"{parameter.name} is written, and {declared.name} is the same tensor; "
                    "OpenCL leaves that undefined, so use a scratch buffer for one"
                )
