"""Reads a graph's `steps`: `sum = add(a, b) -> T[N, C]`."""

import ast
import re
from collections.abc import Collection
from dataclasses import replace

from tvcore.errors import unknown
from tvcore.model.interpreter import enum_of
from tvcore.userfiles.document import Item
from tvcore.userfiles.expression import MOST_CHARACTERS, Expression, parse
from tvgen.language.reading import SPEC_LANGUAGE
from tvgen.spec.keys import (
    TEXT,
    Key,
    some,
)
from tvgen.spec.model import GraphBody, OperandSpec, StepSpec
from tvgen.spec.operands import INPUTS, OUTPUTS, read_operand, read_operands, split_operand
from tvgen.spec.space import ACCUMULATOR, checked_name

BODY_KEYS = {
    "inputs": INPUTS,
    "steps": Key(
        some(TEXT), "A graph's nodes in order, as in: y = add(a, b) -> T[N]", required=True
    ),
    "outputs": OUTPUTS,
}

_STEP = re.compile(r"(?:([\w\s,]+)=)?\s*(\w+\(.*\))\s*(?:->(.*))?", re.DOTALL)


def read_graph(name: str, keys: dict[str, Item], names: Collection[str]) -> GraphBody:
    inputs = read_operands(keys["inputs"], names)
    for each in inputs:
        if each.loop:
            each.place.fail("a graph's input cannot be a list; give each tensor a name")
    known = [each.name for each in inputs]
    steps = [_step(entry, known, names) for entry in keys["steps"].items()]
    if not (outputs := tuple(entry.choice("tensor", known) for entry in keys["outputs"].items())):
        keys["outputs"].key.fail("a graph needs an output; name one of its tensors")
    return GraphBody(name, inputs, tuple(steps), outputs)


def _as_enum(type: Expression) -> Expression:
    return replace(type, run=lambda scope: enum_of(type.run(scope)))


def _step(item: Item, known: list[str], names: Collection[str]) -> StepSpec:
    if len(item.text()) > MOST_CHARACTERS:
        item.place.fail(f"a step may have {MOST_CHARACTERS} characters; name its parts in derive")
    place, found = item.place, _STEP.fullmatch(item.text())
    at = place.shifted(found.start(2)) if found else place
    call = parse(found[2], at) if found else None
    if not found or not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
        place.fail("cannot read this step; write it as: y = op(a, b, attr=1) -> T[N, C]")
    inputs = tuple(ast.unparse(argument) for argument in call.args)
    for tensor, argument in zip(inputs, call.args, strict=True):
        if tensor not in known:
            at.shifted(argument.col_offset).fail(unknown("tensor", tensor, known))
    attrs = {str(each.arg): SPEC_LANGUAGE.compile(each.value, at, names) for each in call.keywords}
    for name in attrs.keys() & {"type" if call.func.id == "variable" else ACCUMULATOR}:
        attrs[name] = _as_enum(attrs[name])
    outputs: list[OperandSpec] = []
    rest = (found[3] or "").strip()
    for word in found[1].split(",") if found[1] else ():
        if (tensor := checked_name(word.strip(), place)) in known:
            place.fail(f'the tensor "{tensor}" is made twice; give it a new name')
        after = split_operand(rest, place)[2]
        outputs.append(read_operand(tensor, rest.removesuffix(after).strip(), place, names))
        known.append(tensor)
        rest = after.removeprefix(",").strip()
    if rest:
        place.fail("there are more types after -> than names before =; give one for each")
    return StepSpec(place, call.func.id, inputs, attrs, tuple(outputs))
