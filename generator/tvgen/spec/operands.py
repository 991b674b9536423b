"""Reads an operand: `T[N, H, W, C]`, `T[1] = input_zp`, or `T[*shape] for shape in shapes`."""

import ast
import re
from collections.abc import Collection

from tvcore.errors import unknown
from tvcore.model.types import element_type
from tvcore.userfiles.document import Item, Place
from tvcore.userfiles.expression import parse
from tvgen.language.reading import SPEC_LANGUAGE
from tvgen.spec.keys import (
    TEXT,
    Key,
    either,
    named,
    some,
)
from tvgen.spec.model import OperandSpec
from tvgen.spec.space import checked_name

INPUTS = Key(
    named(TEXT),
    "Operands in argument order, as in T[N, C], or T[1] = zp for a constant.",
    required=True,
    extending="merges",
)
OUTPUTS = Key(
    either(named(TEXT), some(TEXT)), "Operands; in a graph, the names of tensors.", required=True
)

_START = re.compile(r"(\w+)\s*\[")
_LOOP = re.compile(r"for\s+(\w+)\s+in\s+(\w+)")


def split_operand(text: str, place: Place) -> tuple[str, ast.List, str]:
    """The type's name, the list of sizes, and the text after it."""
    if start := _START.match(text):
        depth = 0
        for end in range(start.end() - 1, len(text)):
            depth += {"[": 1, "]": -1}.get(text[end], 0)
            if depth == 0:
                sizes = parse(text[start.end() - 1 : end + 1], place)
                if isinstance(sizes, ast.List):
                    return start[1], sizes, text[end + 1 :].strip()
                break
    place.fail(
        f'cannot read the operand "{text}"; write a type and sizes, as in T[N, C], '
        "and put quotes round it inside {...}"
    )


def _axis_names(sizes: ast.List) -> tuple[str | None, ...]:
    def name(size: ast.expr) -> str | None:
        if isinstance(size, ast.Starred):
            return "*" + (size.value.id if isinstance(size.value, ast.Name) else "")
        return size.id if isinstance(size, ast.Name) else None

    return tuple(map(name, sizes.elts))


def axis_names(item: Item) -> tuple[str | None, ...]:
    return _axis_names(split_operand(item.text(), item.place)[1])


def read_operand(name: str, text: str, place: Place, names: Collection[str]) -> OperandSpec:
    type, sizes, rest = split_operand(text, place)
    # `shape` is a type, and also the usual name of a variable.
    if type not in names or type == "shape":
        try:
            type = element_type(type).name
        except ValueError as error:
            place.fail(f"{error}, or define it in types")
    value = loop = condition = None
    if rest.startswith("="):
        at = place.shifted(len(text) - len(rest[1:].lstrip()))
        value = SPEC_LANGUAGE.compile(parse(rest[1:], at), at, names)
    elif found := _LOOP.fullmatch(rest):
        if found[2] not in names:
            place.fail(unknown("name", found[2], names))
        loop, names = (found[1], found[2]), [*names, found[1]]
    elif rest.startswith("if "):
        at = place.shifted(len(text) - len(rest[2:].lstrip()))
        condition = SPEC_LANGUAGE.compile(parse(rest[2:], at), at, names)
    elif rest:
        forms = '"= value", "for x in list" or "if condition"'
        place.fail(f'cannot read "{rest}"; after the sizes, write {forms}')
    shape = SPEC_LANGUAGE.compile(sizes, place.shifted(text.index("[")), names)
    axes = _axis_names(sizes)
    is_scalar = shape.text == "[1]"
    return OperandSpec(name, place, text, type, shape, axes, is_scalar, value, loop, condition)


def read_operands(item: Item, names: Collection[str]) -> tuple[OperandSpec, ...]:
    operands = tuple(
        read_operand(checked_name(name, entry.key), entry.text(), entry.place, names)
        for name, entry in item.mapping().items()
    )
    for operand in operands[:-1]:
        if operand.condition:
            operand.place.fail("only the last operand may be optional; move this one to the end")
    return operands
