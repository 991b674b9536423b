"""Compiles a vendor's kernel, and checks it against its YAML."""

import re
import warnings
from contextlib import chdir
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import pyopencl as cl

from tvcheck.backends.opencl.user_kernels.arguments import Parameter
from tvcheck.backends.opencl.user_kernels.recipes import Recipe
from tvcore.errors import UserError, count, printable, unknown

_OPTIONS = ("-cl-kernel-arg-info", "-I", ".")
_MOST_PROGRAMS = 256
_MOST_LOG_LINES = 60
# What drivers call a source that they are given as text.
_NAMELESS = re.compile(r"(?:\S*/tempfile\w*\.cl|\binput\.cl|<source>|<kernel>)(?=:\d)")
# pyopencl puts the driver's log between lines of its own.
_LOG = re.compile(r"Build on <[^\n]*>:\n(.*)\n\(options: ", re.DOTALL)


class Built(NamedTuple):
    kernel: cl.Kernel
    parameters: list[Parameter]


class Builder:
    def __init__(self, context: cl.Context) -> None:
        self._context = context
        self._program = lru_cache(_MOST_PROGRAMS)(self._compile)
        self.build = lru_cache(_MOST_PROGRAMS)(self._build)

    def _build(self, recipe: Recipe, defines: tuple[str, ...]) -> Built:
        program = self._program(recipe.source, (*recipe.options, *defines))
        entries = list(filter(None, program.kernel_names.split(";")))
        if recipe.entry not in entries:
            problem = unknown("kernel", recipe.entry, entries)
            recipe.keys["entry"].place.fail(f"in {recipe.source.name}, {problem}")
        kernel = cl.Kernel(program, recipe.entry)
        parameters = [_parameter(kernel, index) for index in range(kernel.num_args)]
        if len(parameters) != len(recipe.args):
            recipe.keys["args"].key.fail(
                f"{recipe.entry} takes {count(len(parameters), 'argument')} "
                f"({', '.join(each.name for each in parameters)}), "
                f"and args lists {len(recipe.args)}; give one for each, in order"
            )
        return Built(kernel, parameters)

    def _compile(self, source: Path, options: tuple[str, ...]) -> cl.Program:
        program = cl.Program(self._context, source.read_text("utf-8-sig", errors="replace"))
        try:
            # Drivers differ on how to quote a path in -I, so the build runs in the source's folder.
            with chdir(source.parent), warnings.catch_warnings():
                warnings.simplefilter("ignore", cl.CompilerWarning)
                # A program from pyopencl's cache would have lost its parameters' types.
                program.build([*_OPTIONS, *options], cache_dir=False)  # type: ignore[arg-type]
        except cl.Error as error:
            given = f" with {' '.join(options)}" if options else ""
            raise UserError(f"{source}: it does not build{given}:\n{_log(error, source)}") from None
        return program


def _parameter(kernel: cl.Kernel, index: int) -> Parameter:
    info = cl.kernel_arg_info
    name, space, declared = (
        kernel.get_arg_info(index, each)
        for each in (info.NAME, info.ADDRESS_QUALIFIER, info.TYPE_NAME)
    )
    assert isinstance(space, int)
    return Parameter(str(name), space, str(declared).replace("unsigned ", "u").strip("* "))


def _log(error: cl.Error, source: Path) -> str:
    found = _LOG.search(str(error))
    log = found[1].strip() if found and found[1].strip() else str(error)
    lines = _NAMELESS.sub(lambda _: str(source), log).splitlines()
    if len(lines) > _MOST_LOG_LINES:
        lines[_MOST_LOG_LINES:] = [f"and {count(len(lines) - _MOST_LOG_LINES, 'more line')}"]
    return printable("\n".join(f"  {line}" for line in lines))
