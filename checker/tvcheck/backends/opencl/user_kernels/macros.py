"""Finds the macros by which a part of the user's source may be left out, against their intent."""

import re
from collections.abc import Iterator, Sequence

from tvcheck.backends.opencl.user_kernels.branches import unbuilt_branches
from tvcheck.backends.opencl.user_kernels.launches import Launch
from tvcheck.backends.opencl.user_kernels.recipes import Recipe
from tvcheck.backends.opencl.user_kernels.source_text import MACRO
from tvcheck.backends.opencl.user_kernels.sources import code_in, files_of, macros_of
from tvcore.errors import listing

_MOST_NAMED = 2
_GUARDED = re.compile(r"\b(?:ifn?def|defined)\b[ \t(]*(\w+)")


def macro_gaps(recipes: Sequence[Recipe]) -> list[str]:
    launches = [launch for recipe in recipes for launch in recipe.launches]
    gaps = [gap for launch in launches for gap in _idle_macros(launch)]
    branches = [f"{b.text:.60} at {b.file.name}:{b.line}" for b in unbuilt_branches(launches)]
    unbuilt = f"the code under {listing(branches, _MOST_NAMED)}, which no recipe compiles"
    return gaps + [unbuilt] * bool(branches)


def _idle_macros(launch: Launch) -> Iterator[str]:
    """Yield words for each macro that a launch defines, and its sources override or never name."""
    code, file = "\n".join(map(code_in, files_of(launch))), launch.source.name
    for name in sorted(macros_of(launch).difference(re.findall(r"\w+", code))):
        yield f"whatever -D{name} was to turn on, since {file} never names it"
    overridden = set(MACRO.findall(code)).difference(_GUARDED.findall(code))
    for name in sorted(macros_of(launch) & overridden):
        yield f"whatever -D{name} was to turn on, since {file} defines it again"
