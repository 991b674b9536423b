"""Finds the macros by which a part of the user's source may be left out, against their intent."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from tvcheck.backends.opencl.user_kernels.recipes import Recipe
from tvcheck.backends.opencl.user_kernels.source_text import MACRO
from tvcheck.backends.opencl.user_kernels.sources import all_macros, code_in, files_of, macros_of
from tvcore.errors import listing

_MOST_NAMED = 4
_CONDITION = re.compile(r"^[ \t]*#[ \t]*(?:ifn?def|if|elif)\b(.*)", re.MULTILINE)
_ARITHMETIC = re.compile(r"^[ \t]*#[ \t]*(?:if|elif)\b(.*)", re.MULTILINE)
_IS_DEFINED = re.compile(r"\bdefined[ \t(]*\w+")
_GUARDED = re.compile(r"\b(?:ifn?def|defined)\b[ \t(]*(\w+)")
_EQUALITY = re.compile(r"\b(\w+)\s*==\s*(\d+)\b")
_WORDY_MACRO = re.compile(r"(?:^|\s)-D\s*(\w+)=([A-Za-z]\w*)(?!\S)")
# The compiler defines those for the device's version and extensions.
_OWN_MACRO = re.compile(r"\b(?!defined\b|cl_|CL_|FP_FAST_|__)[A-Za-z_]\w*")


def macro_gaps(recipes: Sequence[Recipe]) -> list[str]:
    searches = _idle_macros, _wordy_macros, _unset_macros, _unmet_values
    return [gap for search in searches for gap in search(recipes)]


def _idle_macros(recipes: Sequence[Recipe]) -> Iterator[str]:
    """Yield words for each macro that a launch defines, and its sources never name or override."""
    for launch in (launch for recipe in recipes for launch in recipe.launches):
        code, file = "\n".join(map(code_in, files_of(launch))), launch.source.name
        for name in sorted(macros_of(launch).difference(re.findall(r"\w+", code))):
            yield f"whatever -D{name} was to turn on, since {file} never names it"
        overridden = set(MACRO.findall(code)).difference(_GUARDED.findall(code))
        for name in sorted(macros_of(launch) & overridden):
            yield f"whatever -D{name} was to turn on, since {file} defines it again"


def _unset_macros(recipes: Sequence[Recipe]) -> Iterator[str]:
    """Yield words for the macros that a file's conditions test, and that nothing defines."""
    defined: dict[Path, set[str]] = {}
    for launch in (launch for recipe in recipes for launch in recipe.launches):
        names = all_macros(launch)
        for file in files_of(launch):
            defined.setdefault(file, set()).update(names)
    for file, names in sorted(defined.items()):
        tested = _OWN_MACRO.findall(" ".join(_CONDITION.findall(code_in(file))))
        if unset := sorted(set(tested) - names):
            yield f"{file.name} with {listing(unset, _MOST_NAMED)}, which no recipe defines"


def _unmet_values(recipes: Sequence[Recipe]) -> Iterator[str]:
    """Yield words for each test such as FAST == 2, if the options always give another number."""
    launches = [launch for recipe in recipes for launch in recipe.launches]
    for file in sorted({file for launch in launches for file in files_of(launch)}):
        users = [" ".join(launch.options) for launch in launches if file in files_of(launch)]
        for name, value in _EQUALITY.findall(" ".join(_ARITHMETIC.findall(code_in(file)))):
            given = [re.search(rf"-D\s*{name}(?:=(\d+))?(?!\S)", options) for options in users]
            if all(found and (found[1] or "1") != value for found in given):
                yield f"{file.name} with {name} == {value}, which no recipe gives"


def _wordy_macros(recipes: Sequence[Recipe]) -> Iterator[str]:
    """Yield words for each option such as -DFAST=ON, whose value counts as 0 in an #if."""
    for launch in (launch for recipe in recipes for launch in recipe.launches):
        code = "\n".join(map(code_in, files_of(launch)))
        tested = _OWN_MACRO.findall(_IS_DEFINED.sub("", " ".join(_ARITHMETIC.findall(code))))
        known = all_macros(launch) | {"true", "false"}
        for name, value in _WORDY_MACRO.findall(" ".join(launch.options)):
            if name in tested and value not in known:
                yield f"whatever -D{name}={value} was to turn on, since {value} is 0 in an #if"
