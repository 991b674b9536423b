"""Writes the spec of an operator that is given by a NumPy function and its shapes."""

import ast
import inspect
import math
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import yaml

from tvcheck.functions.decorator import Declaration
from tvcheck.functions.source import ENTRY, standalone_source
from tvcore.model.types import TYPES, type_name

FLOATS = ("float32", "float16", "bfloat16")
_NAME = re.compile(r"[A-Za-z]\w*", re.ASCII)
# The variables that stand for `...`, which is up to three leading axes.
_OUTER, _RANK = "leading_axes", "leading_rank"
_EXAMPLE = 'shapes="[..., C], [C] -> [..., C]"'
_ATTRIBUTE_TYPES = {bool: "bool", int: "int32", float: "float32"}
_MERGED = ("vary", "derive", "inputs")


def spec_keys(declaration: Declaration, types: Sequence[str]) -> dict[str, Any]:
    """Return the keys of the spec. Its `vary` lists the values of each attribute."""
    if not inspect.isfunction(declaration.reference):
        declaration.fail("reference must be a def or a lambda; call this one from one")
    if not _NAME.fullmatch(declaration.op):
        declaration.fail('name its operator with letters, digits and _, as in kernel("mish", ...)')
    names, attrs = _parameters(declaration)
    inputs, outputs, sizes = _operands(declaration, len(names))
    for name in sizes.keys() & {*names, "T"}:
        declaration.fail(f"shapes: {name} is the name of a tensor or a type; rename this size")
    output_names = [f"output{number + 1}" for number in range(len(outputs))]
    keys: dict[str, Any] = {
        "op": declaration.op,
        "ref": f"{declaration.op}_reference.py:{ENTRY}",
        "types": [{"T": list(types)}],
        "vary": sizes | attrs,
        "inputs": dict(zip(names, inputs, strict=True)),
        "outputs": dict(zip(output_names if outputs[1:] else ["output"], outputs, strict=True)),
        "attrs": {name: _ATTRIBUTE_TYPES[type(values[0])] for name, values in attrs.items()},
        "inplace": [name for name, text in zip(names, inputs, strict=True) if text == outputs[0]],
        "accuracy": "derived",
    }
    for key, value in declaration.spec.items():
        if key in ("op", "ref", "types", "extends"):
            declaration.fail(f'spec: the decorator\'s own arguments give "{key}"; remove it')
        keys[key] = (
            keys.get(key, {}) | value if key in _MERGED and isinstance(value, dict) else value
        )
    return keys


def spec_files(declaration: Declaration, keys: dict[str, Any]) -> dict[str, str]:
    """Return the files that tvgen builds. Only an edit of the reference changes them."""
    try:
        text = yaml.safe_dump(keys, sort_keys=False, width=math.inf)
    except yaml.YAMLError as error:
        declaration.fail(f"spec: {error.args[-1]!r:.80} has no form in YAML; give it as text")
    op = declaration.op
    return {f"{op}.yaml": text, f"{op}_reference.py": standalone_source(declaration)}


def _parameters(declaration: Declaration) -> tuple[list[str], dict[str, list[Any]]]:
    """The reference's inputs, and the values of each attribute: from `attrs`, or its default."""
    parameters = inspect.signature(declaration.reference, follow_wrapped=False).parameters
    for name in declaration.attrs.keys() - parameters.keys():
        declaration.fail(f"attrs: the reference has no parameter {name}; add it, or correct this")
    taken = {*_parameter_names(declaration.function), *declaration.names.values()}
    inputs: list[str] = []
    attrs = {}
    for position, (name, parameter) in enumerate(parameters.items()):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            declaration.fail(f"the reference takes any number of {name}; name each parameter")
        given = declaration.attrs.get(name, parameter.default)
        if given is parameter.empty:
            if position > len(inputs) or parameter.kind is parameter.KEYWORD_ONLY:
                declaration.fail(
                    f"the reference's {name} is no input, as those come first; "
                    f'give its values, as in attrs={{"{name}": [1, 2]}}'
                )
            inputs.append(name)
        elif type(given) is bool and name not in declaration.attrs and name in taken:
            attrs[name] = [given, not given]
        elif name in declaration.attrs or type(given) in _ATTRIBUTE_TYPES:
            attrs[name] = _values(declaration, name, given)
    if not inputs:
        declaration.fail("the reference has no inputs; give it a parameter for each tensor")
    return inputs, attrs


def _parameter_names(function: Any) -> Collection[str]:
    with suppress(TypeError, ValueError):  # Binding its parameters will say what is wrong.
        return inspect.signature(function).parameters
    return ()


def _values(declaration: Declaration, name: str, given: Any) -> list[Any]:
    values = list(given) if isinstance(given, list | tuple | range) else [given]
    kinds = set(map(type, values))
    if kinds == {int, float}:
        return list(map(float, values))
    if len(kinds) != 1 or not kinds <= _ATTRIBUTE_TYPES.keys():
        declaration.fail(f"attrs: {name} is {given!r:.80}; give a list of numbers, or of booleans")
    return values


def _operands(declaration: Declaration, count: int) -> tuple[list[str], list[str], dict[str, Any]]:
    """Read `shapes` into the texts of the inputs and outputs, and the variables of their sizes."""
    text = declaration.shapes
    if text is None and count > 1:
        declaration.fail(f"the reference has {count} inputs; give their shapes, as in {_EXAMPLE}")
    sizes: dict[str, Any] = {}
    try:
        sides = ("[..., C] -> [..., C]" if text is None else text).split("->")
        trees = [ast.parse(f"[{side.strip()}]", mode="eval").body for side in sides]
        inputs, outputs = ([_operand(each, sizes) for each in tree.elts] for tree in trees)  # type: ignore[attr-defined]
    except (SyntaxError, ValueError, AttributeError):
        declaration.fail(f"cannot read shapes={text!r:.80}; write them as in {_EXAMPLE}")
    if len(inputs) != count or not outputs:
        declaration.fail(
            f"shapes has {len(inputs)} before -> and {len(outputs)} after; give one for each of "
            f"the reference's {count} inputs, and for each output. Other parameters go in attrs"
        )
    if any(f"*{_OUTER}" in operand for operand in inputs + outputs):
        sizes = {_RANK: "0..3", _OUTER: {"rank": _RANK, "tails": [-1]}} | sizes
    return inputs, outputs, sizes


def _operand(tree: ast.expr, sizes: dict[str, Any]) -> str:
    """Kernels tile the last two axes, so their sizes get tails. The others stay small."""
    match tree:
        case ast.List(axes):
            type = "T"
        case ast.Subscript(ast.Name(word), index) if word == "T" or type_name(word) in TYPES:
            type, axes = type_name(word), index.elts if isinstance(index, ast.Tuple) else [index]
        case _:
            raise ValueError
    for position, axis in enumerate(axes, -len(axes)):
        called = [part.func for part in ast.walk(axis) if isinstance(part, ast.Call)]
        for part in ast.walk(axis):
            if isinstance(part, ast.Name) and part not in called and sizes.get(part.id) != "tails":
                sizes[part.id] = "tails" if position >= -2 else "small"
    texts = (ast.unparse(axis) for axis in axes)
    return f"{type}[{', '.join(f'*{_OUTER}' if text == '...' else text for text in texts)}]"
