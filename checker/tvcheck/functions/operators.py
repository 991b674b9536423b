"""The operands and attributes of an operator, known before there is a suite."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from tvcore import Node
from tvcore.model.types import TYPES
from tvcore.userfiles.document import read_document
from tvcore.userfiles.spec_sources import built_in_folder, yaml_files

# How a function gets an input: a constant of one element is a number, and a shape a tuple.
Form = Literal["tensor", "list", "number", "shape"]


class Input(NamedTuple):
    name: str
    form: Form
    is_constant: bool = False
    is_optional: bool = False


@dataclass(frozen=True)
class Operator:
    name: str
    inputs: tuple[Input, ...]
    outputs: tuple[str, ...]
    attrs: tuple[str, ...]
    # Whether the first output's type is a choice of its own, as that of a cast or a product is.
    chooses_type: bool = False
    # The operands that always have one type, such as a comparison's result.
    of_one_type: frozenset[str] = frozenset()

    @property
    def names(self) -> list[str]:
        return [*(operand.name for operand in self.inputs), *self.attrs, *self.outputs]


def from_spec(keys: Mapping[str, Any]) -> Operator:
    """Read an operator off a spec's keys, which are plain texts, lists and mappings."""
    inputs, outputs = keys.get("inputs") or {}, keys.get("outputs") or {}
    entries = keys.get("attrs") or []
    attrs = [
        name
        for entry in (entries if isinstance(entries, list) else [entries])
        for name in (entry if isinstance(entry, dict) else [entry])
    ]
    known = {*TYPES, *map(_type, list(inputs.values())[:2])}
    return Operator(
        keys["op"],
        tuple(_input(name, text) for name, text in inputs.items()),
        tuple(outputs),
        tuple(attrs),
        bool(inputs and outputs) and _type(next(iter(outputs.values()))) not in known,
        frozenset(name for name, text in (inputs | outputs).items() if _type(text) in TYPES),
    )


def from_node(node: Node) -> Operator:
    """Read an operator off one node, for a spec that only the suite knows."""
    inputs: dict[str, Input] = {}
    for operand in node.inputs:
        is_constant = operand.value is not None
        form: Form = "number" if is_constant and operand.shape == (1,) else "tensor"
        form = "list" if operand.name in inputs else "shape" if operand.type == "shape" else form
        inputs[operand.name] = Input(operand.name, form, is_constant)
    outputs = tuple(operand.name for operand in node.outputs)
    return Operator(node.op, tuple(inputs.values()), outputs, tuple(node.attrs))


def built_in(op: str) -> list[Operator]:
    """List the forms of a built-in operator. Most have one, and an unknown name has none."""
    specs = (_keys(stem) for stem in _files() if op and stem.startswith(op))
    return [from_spec(keys) for keys in specs if keys.get("op") == op]


@cache
def _files() -> dict[str, Path]:
    return {path.stem: path for path in yaml_files(built_in_folder())}


@cache
def _keys(stem: str) -> dict[str, Any]:
    """A built-in spec on top of those that it extends. Of the keys read here, `inputs` merge."""
    own = read_document(_files()[stem]).plain()
    parents = own.get("extends", [])
    merged: dict[str, Any] = {}
    for keys in (*map(_keys, [parents] if isinstance(parents, str) else parents), own):
        merged |= keys | {"inputs": merged.get("inputs", {}) | (keys.get("inputs") or {})}
    return merged


def _type(text: str) -> str:
    return text.partition("[")[0]


def _input(name: str, text: str) -> Input:
    form: Form = "number" if re.match(r"\w+\[1\] = ", text) else "tensor"
    form = "shape" if _type(text) == "shape" else form
    form = "list" if re.search(r"\] for \w+ in \w+$", text) else form
    return Input(name, form, "] = " in text, "] if " in text)
