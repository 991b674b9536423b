"""Rendering templates into OpenCL C."""

import math
from dataclasses import asdict
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from tvcheck.backends.opencl.plan import MAX_RANK, TILE
from tvcore.model.types import TYPES, ElementType

_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long"}
_FLOATS = {"float16": "half", "float32": "float"}


def _in_c(element: ElementType) -> dict[str, Any]:
    """What a template knows of a type: its own fields, and the C types that go with it."""
    integer = _INTEGERS[element.dtype.itemsize]
    word = f"u{integer}"
    fields = asdict(element) | {"is_float": element.is_float, "word": word}
    if element.is_float:
        return fields | {
            "storage": _FLOATS.get(element.name, word),
            "value": "float",
            "sum": "float",
            "min_exponent": int(math.log2(element.smallest_normal)),
        }
    return fields | {
        "storage": integer if element.lowest < 0 else word,
        "value": "long" if integer == "long" else "int",
        "sum": "long",
    }


_TYPES = {name: _in_c(element) for name, element in TYPES.items()}
_TEMPLATES = Environment(
    loader=PackageLoader("tvcheck.backends.opencl"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.globals.update(types=_TYPES, TILE=TILE, MAX_RANK=MAX_RANK)


@cache
def render(template: str, **types: str) -> str:
    """The program that a template gives for the named element types.

    A program holds all the kernels of its family, since most of a build's time goes to
    the compiler's own headers.
    """
    context = {role: _TYPES[name] for role, name in types.items()}
    parts = (_TEMPLATES.get_template(f"{name}.cl.j2") for name in ("common", template))
    return "".join(part.render(context) for part in parts)
