"""The backend class: it finds the kernel that takes a node, and launches it."""

import math
import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyopencl as cl

from tvcheck.api import SOURCE_ENDINGS, Kernel
from tvcheck.backends.opencl import devices
from tvcheck.backends.opencl.user_kernels.building import Builder, Built
from tvcheck.backends.opencl.user_kernels.recipes import Recipe, files_below, read_recipes
from tvcheck.backends.opencl.user_kernels.sources import (
    include_folders,
    kernels_without_recipe,
    with_included,
)
from tvcheck.backends.opencl.user_kernels.tensors import names_of
from tvcheck.backends.opencl.user_kernels.transfer import Transfer
from tvcheck.backends.opencl.user_kernels.usage import RecipeUsage
from tvcheck.backends.usage import unused_kernels
from tvcheck.results.outcome import OutcomeError, UnsupportedMode
from tvcore import Node
from tvcore.model.types import Array
from tvcore.suite.reader import Suite
from tvcore.userfiles.node_expression import Names, NodeExpression
from tvcore.userfiles.takes import taker

_MOST_AXES = 3
_ALIGNMENT = 64


class Kernels:
    """A node that no kernel in the folder takes is unsupported."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._recipes = folder, read_recipes(folder)
        self.takes = [recipe.takes for recipe in self._recipes]
        self.modes = {"plain", "repeat"}.union(*(each.modes for each in self._recipes))
        self.precision = [word for recipe in self._recipes for word in recipe.precision]
        self._context = devices.choose()
        self._queue = cl.CommandQueue(self._context)
        self._builder = Builder(self._context)
        # A cl.Kernel holds its arguments until it is enqueued, and all callers share it.
        self._lock = threading.Lock()
        # Built now, an error stops the command before any case has run.
        for recipe in self._recipes:
            if not recipe.defines:
                self._builder.build(recipe, ())

    def describe(self) -> str:
        ops = ", ".join(sorted({op for each in self.takes for op in each.ops}))
        return f"{ops} on {devices.describe(self._context.devices[0])}"

    def code_files(self) -> list[Path]:
        """The recipes, their sources, and all that those may include."""
        files = {path for r in self._recipes for path in (r.source, r.keys["entry"].place.path)}
        folders = [folder for recipe in self._recipes for folder in include_folders(recipe)]
        for folder in {self._folder, *folders}:
            files.update(files_below(folder, SOURCE_ENDINGS))
        return sorted(with_included(files))

    def unused_kernels(self, suite: Suite) -> list[str]:
        """Return a sentence for each kernel that the whole suite leaves unchecked, with the reason.

        Nothing is launched.
        """
        uncalled = kernels_without_recipe(self._folder, self._recipes)
        return [*unused_kernels(list(map(RecipeUsage, self._recipes)), suite), *uncalled]

    def prepare(self, node: Node) -> Kernel:
        recipe, defines = self._choose(node)
        return partial(self._run, recipe, self._builder.build(recipe, defines), node)

    def attachments(self, node: Node) -> dict[str, bytes]:
        """For a reproducer: the kernel's source and YAML, and the options of its build."""
        recipe, defines = self._choose(node)
        paths = recipe.source, recipe.keys["entry"].place.path
        options = "".join(f"{each}\n" for each in (*recipe.options, *defines))
        return {path.name: path.read_bytes() for path in paths} | {"options.txt": options.encode()}

    def _choose(self, node: Node) -> tuple[Recipe, tuple[str, ...]]:
        """The kernel that takes the node, and its macros."""
        recipe, names = self._recipes[taker(self.takes, node)], names_of(node)
        macros = recipe.defines.items()
        return recipe, tuple(f"-D{name}={_macro(each, names)}" for name, each in macros)

    def _run(
        self, recipe: Recipe, built: Built, node: Node, inputs: list[Array], outputs: list[Array]
    ) -> None:
        if lacking := _unpromised(recipe, inputs, outputs):
            raise UnsupportedMode(f"{recipe.entry} does not promise the mode {max(lacking)}")
        names = names_of(node, [*inputs, *outputs])
        whole, group = _sizes(recipe.global_size, names, 0), _sizes(recipe.local_size, names, 1)
        if group and len(group) != len(whole):
            recipe.keys["local"].key.fail("local and global differ in length; give each as many")
        if 0 in whole:  # A shape value may be empty, and a launch may not.
            return
        transfer = Transfer(self._context, self._queue)
        pairs = zip(recipe.args, built.parameters, strict=True)
        values = [argument.bind(parameter, names, transfer) for argument, parameter in pairs]
        try:
            with self._lock:
                for index, value in enumerate(values):
                    built.kernel.set_arg(index, value)
                launch = cl.enqueue_nd_range_kernel(self._queue, built.kernel, whole, group or None)
            transfer.finish(launch)
        except cl.Error as error:
            sizes = f"global {list(whole)}" + (f" and local {list(group)}" if group else "")
            raise OutcomeError("crash", f"{recipe.entry}, with {sizes}: {error}") from None


def _unpromised(recipe: Recipe, inputs: Sequence[Array], outputs: Sequence[Array]) -> set[str]:
    """What the kernel would have to promise, to be given these arrays."""
    arrays = [array for array in (*inputs, *outputs) if array.size]
    needs = {
        "strided": "views" not in recipe.modes
        and any(not array.flags.c_contiguous or array.ctypes.data % _ALIGNMENT for array in arrays),
        "views": not all(map(_has_one_pitch, arrays)),
        "inplace": any(np.may_share_memory(a, b) for a in inputs for b in outputs),
    }
    return {mode for mode, needed in needs.items() if needed}.difference(recipe.modes)


def _has_one_pitch(array: Array) -> bool:
    """Whether the rows are dense and evenly spaced. A recipe may read the stride of any axis."""
    least = array.itemsize
    for depth, (length, stride) in enumerate(
        zip(array.shape[::-1], array.strides[::-1], strict=True)
    ):
        if stride < least or (stride > least and depth != 1):
            return False
        least = stride * length
    return True


def _sizes(expressions: Sequence[NodeExpression], names: Names, least: int) -> tuple[int, ...]:
    sizes: list[int] = []
    for expression in expressions:
        value = expression(names)
        sizes += value if isinstance(value, list) else [value]
        if not all(isinstance(each, int) and least <= each < 2**63 for each in sizes):
            expression.fail(
                f"{value!s:.80} is no work size; give whole numbers, and divide with //"
            )
        if not 1 <= len(sizes) <= _MOST_AXES:
            expression.fail(f"this makes {len(sizes)} work sizes; give 1 to {_MOST_AXES}")
    return tuple(sizes)


def _macro(expression: NodeExpression, names: Names) -> str:
    def text(value: object) -> str:
        if isinstance(value, int):
            return str(int(value))
        if isinstance(value, float):
            if math.isfinite(value):
                return f"{value.hex()}f"
            return "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"
        if isinstance(value, list):
            return ",".join(map(text, value))
        if not (isinstance(value, str) and value.isidentifier()):
            expression.fail(f"{value!s:.80} is no macro's value; give a number, a word or a list")
        return value

    return text(expression(names))
