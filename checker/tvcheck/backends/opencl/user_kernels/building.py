"""Compiles a vendor's kernel, and checks it against its YAML."""

import re
import warnings
from collections.abc import Sequence
from contextlib import chdir, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import pyopencl as cl

from tvcheck.backends.opencl.user_kernels.arguments import Parameter
from tvcheck.backends.opencl.user_kernels.launches import Launch
from tvcheck.backends.opencl.user_kernels.local_memory import has_local_in_a_macro, with_prologue
from tvcheck.backends.opencl.user_kernels.source_text import read_source
from tvcheck.backends.opencl.user_kernels.sources import code_in, files_of
from tvcore.errors import UserError, count, printable, unknown

_OPTIONS = ("-cl-kernel-arg-info", "-I", ".")
_MOST_PROGRAMS = 256
_MOST_LOG_LINES = 60
# What drivers call a source that they are given as text.
_NAMELESS = re.compile(r"(?:\S*/tempfile\w*\.cl|\binput\.cl|<source>|<kernel>)(?=:\d)")
# pyopencl puts the driver's log between lines of its own.
_LOG = re.compile(r"Build on <[^\n]*>:\n(.*)\n\(options: ", re.DOTALL)
_ACCESS = re.compile(r"\b(?:__)?(?:read_only|write_only|read_write)\b")
_IMAGE_SIZE = re.compile(r"\bget_image_(?!channel)")
# How each shows in an error, and in a device's extensions.
_FEATURES = {
    "half arithmetic": (r"(cl_khr_fp16|'[^']*\bhalf\d*\b|_imageh\b)", "cl_khr_fp16"),
    "subgroups": (r"sub_group_", "_subgroups"),
}


class Built(NamedTuple):
    kernel: cl.Kernel
    parameters: list[Parameter]
    # How its local memory gets poison; see local_memory.py.
    has_prologue: bool
    needs_flood: bool
    # Such a kernel would take an image's guard for a part of the image.
    reads_image_sizes: bool


class Builder:
    def __init__(self, context: cl.Context) -> None:
        self._context, self._device = context, context.devices[0]
        self._program = lru_cache(_MOST_PROGRAMS)(self._compile)
        self.build = lru_cache(_MOST_PROGRAMS)(self._build)

    def _build(self, launch: Launch, defines: tuple[str, ...]) -> Built:
        text, options = read_source(launch.source), (*launch.options, *defines)
        code = "\n".join(map(code_in, files_of(launch)))
        try:
            program = self._program(launch.source.parent, text, options)
        except cl.Error as error:
            given = f" with {' '.join(options)}" if options else ""
            log = _log(error, launch.source)
            log += self._lacking(log)
            raise UserError(f"{launch.source}: it does not build{given}:\n{log}") from None
        entries = list(filter(None, program.kernel_names.split(";")))
        if launch.entry not in entries:
            problem = unknown("kernel", launch.entry, entries)
            launch.keys["entry"].place.fail(f"in {launch.source.name}, {problem}")
        kernel = cl.Kernel(program, launch.entry)
        parameters = [_parameter(kernel, index) for index in range(kernel.num_args)]
        if not any(argument.is_spread for argument in launch.args):
            check_count(launch, parameters, len(launch.args))
        reads_sizes = bool(_IMAGE_SIZE.search(" ".join([code, *options])))
        built = Built(kernel, parameters, False, False, reads_sizes)
        # Oclgrind's findings must cite the user's own lines.
        if self._device.platform.name == "Oclgrind":
            return built
        return self._with_local_poison(built, launch, text, options, code)

    def _with_local_poison(
        self, built: Built, launch: Launch, text: str, options: tuple[str, ...], code: str
    ) -> Built:
        pointers = [parameter.name for parameter in built.parameters if parameter.is_local]
        if rewritten := with_prologue(text, launch.entry, pointers):
            with suppress(cl.Error):  # The text was misread, and is no fault of the user's.
                program = self._program(launch.source.parent, rewritten.text, (*options, "-w"))
                kernel = cl.Kernel(program, launch.entry)
                if kernel.num_args == len(built.parameters) + 1 + len(pointers):
                    may_miss = not rewritten.is_complete or has_local_in_a_macro(code)
                    return built._replace(kernel=kernel, has_prologue=True, needs_flood=may_miss)
        used = cl.kernel_work_group_info.LOCAL_MEM_SIZE
        declared = built.kernel.get_work_group_info(used, self._device)
        return built._replace(needs_flood=bool(pointers or declared))

    def _compile(self, folder: Path, text: str, options: tuple[str, ...]) -> cl.Program:
        program = cl.Program(self._context, text)
        # Drivers differ on how to quote a path in -I, so the build runs in the source's folder.
        with chdir(folder), warnings.catch_warnings():
            warnings.simplefilter("ignore", cl.CompilerWarning)
            # A program from pyopencl's cache would have lost its parameters' types.
            program.build([*_OPTIONS, *options], cache_dir=False)  # type: ignore[arg-type]
        return program

    def _lacking(self, log: str) -> str:
        """Name what the errors concern and the device lacks, which a compiler's log seldom does."""
        names = [
            name
            for name, (use, extension) in _FEATURES.items()
            if re.search(f"error:.*{use}", log) and extension not in self._device.extensions
        ]
        remedy = "choose another with --device, or see docs/opencl.md for drivers"
        return f"\nThe device lacks {' and '.join(names)}; {remedy}" if names else ""


def check_count(launch: Launch, parameters: Sequence[Parameter], given: int) -> None:
    if len(parameters) != given:
        launch.keys["args"].key.fail(
            f"{launch.entry} takes {count(len(parameters), 'argument')} "
            f"({', '.join(each.name for each in parameters)}), "
            f"and args lists {given}; give one for each, in order"
        )


def _parameter(kernel: cl.Kernel, index: int) -> Parameter:
    info, qualifiers = cl.kernel_arg_info, cl.kernel_arg_access_qualifier
    name, space, declared, access = (
        kernel.get_arg_info(index, each)
        for each in (info.NAME, info.ADDRESS_QUALIFIER, info.TYPE_NAME, info.ACCESS_QUALIFIER)
    )
    assert isinstance(space, int)
    type = _ACCESS.sub("", str(declared)).replace("unsigned ", "u").strip("* ")
    is_written = access in (qualifiers.WRITE_ONLY, qualifiers.READ_WRITE)
    return Parameter(str(name), space, type, is_written)


def _log(error: cl.Error, source: Path) -> str:
    found = _LOG.search(str(error))
    log = found[1].strip() if found and found[1].strip() else str(error)
    lines = _NAMELESS.sub(lambda _: str(source), log).splitlines()
    if len(lines) > _MOST_LOG_LINES:
        lines[_MOST_LOG_LINES:] = [f"and {count(len(lines) - _MOST_LOG_LINES, 'more line')}"]
    return printable("\n".join(f"  {line}" for line in lines))
