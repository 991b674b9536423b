"""Renders templates into OpenCL C."""

import math
from dataclasses import asdict
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from tvcheck.backends.opencl.program import (
    BLOCK_FORMATS,
    KEY_TILE,
    LARGEST_GROUP,
    MAX_RANK,
    TILE,
    VALUE_TILE,
)
from tvcheck.backends.shape_inference.low_bit import GGUF_BLOCKS, MX_BLOCK
from tvcore.model.types import TYPES, ElementType

_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long"}
# The types that the templates can load and store, each with the C type that holds it.
STORAGE = {
    **dict.fromkeys(("bool", "uint8", "float8_e4m3", "float8_e5m2"), "uchar"),
    **{"int4": "char", "int8": "char", "int16": "short", "int32": "int", "int48": "long"},
    **{"shape": "long", "float16": "half", "bfloat16": "ushort", "float32": "float"},
}
# Only the low-bit operators take these.
LOW_BIT_STORAGE = dict.fromkeys(
    ("uint4", "float4_e2m1", "float6_e2m3", "float6_e3m2", "float8_e8m0"), "uchar"
)


def _in_c(element: ElementType, storage: str) -> dict[str, Any]:
    """Return what a template knows of a type: its traits, and the C types that go with it."""
    integer = _INTEGERS[element.dtype.itemsize]
    fields = asdict(element) | {"is_float": element.is_float, "is_signed": element.is_signed}
    fields |= {"word": f"u{integer}", "storage": storage}
    if element.is_float:
        exponent = int(math.log2(element.smallest_normal))
        return fields | {"value": "float", "sum": "float", "min_exponent": exponent}
    return fields | {"value": "long" if integer == "long" else "int", "sum": "long"}


_TYPES = {name: _in_c(TYPES[name], c) for name, c in (STORAGE | LOW_BIT_STORAGE).items()}
_TEMPLATES = Environment(
    loader=PackageLoader("tvcheck.backends.opencl"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.globals.update(types=_TYPES, TILE=TILE, MAX_RANK=MAX_RANK, LARGEST_GROUP=LARGEST_GROUP)
_TEMPLATES.globals.update(KEY_TILE=KEY_TILE, VALUE_TILE=VALUE_TILE)
_TEMPLATES.globals.update(BLOCK_FORMATS=BLOCK_FORMATS, GGUF_BLOCKS=GGUF_BLOCKS, MX_BLOCK=MX_BLOCK)


@cache
def render(template: str, **types: str) -> str:
    """Render a template's source for the named element types.

    A program holds all the kernels of its family, since most of a build's time goes to
    the compiler's own headers.
    """
    context = {role: _TYPES[name] for role, name in types.items()}
    parts = (_TEMPLATES.get_template(f"{name}.cl.j2") for name in ("common", template))
    return "".join(part.render(context) for part in parts)
