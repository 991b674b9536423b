"""The conditions on a function's nodes: those that it states, and those that its signature implies.

A function that lacks a parameter computes one form of its operator. Where every library agrees on
which, it gets only the nodes of that form. Otherwise its author is asked.
"""

import ast
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches

from tvcheck.functions.decorator import Declaration
from tvcheck.functions.parameters import ALIASES, DTYPE, Binding
from tvcore.userfiles.expression import parse

# The condition for a built-in operator's attribute or constant that a function does not take.
_USUAL = {
    "axis": "axis in [-1, {input}.rank - 1]",
    "nan_mode": "nan_mode == PROPAGATE",
    "approximate": "approximate == NONE",
    "activation": "activation == NONE",
    "softcap": "softcap == 0",
    "window": "window == 0",
    "groups": "groups == 1",
    **{name: f"not {name}" for name in ("causal", "exclusive", "reverse", "inverse", "round")},
    **{name: f"max({name}) == 1" for name in ("stride", "dilation")},
    **{name: f"min({name}) == max({name}) == 0" for name in ("pad", "out_pad")},
}
_USUAL_OF_ONE = {
    ("attention", "scale"): "scale == query.shape[-1] ** -0.5",
    # Libraries start the diagonal at either corner, so only a square is safe.
    ("attention", "offset"): "offset == 0 and (not causal or query.shape[2] == key.shape[2])",
    ("mul", "shift"): "shift.value == [0]",
    ("pad", "pad_const"): "pad_const.value == [0]",
}
# Here libraries have no default, or differing ones.
_OPEN = {
    *((op, "axis") for op in ("concat", "stack", "reverse", "dim")),
    *((op, "stride") for op in ("max_pool2d", "avg_pool2d")),
    ("group_norm", "groups"),
}
# These set how close a result must be, and a sum in float32 or int32 meets each of their values.
_OF_THE_BOUND = ("acc_type", "local_bound")


def stated_conditions(
    declaration: Declaration, texts: Sequence[str], binding: Binding, is_matrix: bool
) -> list[str]:
    """Put the operator's names in place of the function's, in the texts of `when`."""
    renamer = _Renamer(binding, is_matrix)
    return [ast.unparse(renamer.visit(parse(text, declaration.place))) for text in texts]


def implied_conditions(
    declaration: Declaration, binding: Binding, stated: Sequence[str]
) -> Iterator[str]:
    """Yield the conditions that follow from what a function of a built-in operator lacks."""
    operator, taken = binding.operator, binding.taken
    first = operator.inputs[0].name if operator.inputs else ""
    if (
        operator.inputs
        and operator.inputs[-1].is_optional
        and operator.inputs[-1].name not in taken
    ):
        yield f"len(inputs) == {len(operator.inputs) - 1}"
    for name in unsettled(binding, stated):
        if name == "pad" and "padding" in taken:
            yield "pad[::2] == pad[1::2]"
        elif name not in _OF_THE_BOUND:
            usual = _USUAL_OF_ONE.get((operator.name, name), _USUAL.get(name))
            if name.endswith("_zp") and name not in operator.attrs:
                usual = f"{name}.value == [0]"
            if not usual or (operator.name, name) in _OPEN:
                refuse_unsettled(declaration, binding, name)
            _refuse_misspelt(declaration, binding, name)
            _refuse_open_signature(declaration, binding, name)
            yield str(usual).format(input=first)


def type_conditions(binding: Binding, typed_operands: Collection[str]) -> Iterator[str]:
    """A function that is not told its output's type can only keep its input's."""
    operator = binding.operator
    is_told = binding.takes_outputs or DTYPE in binding.taken
    if operator.chooses_type and not is_told and operator.outputs[0] not in typed_operands:
        yield f"{operator.outputs[0]}.type == {operator.inputs[0].name}.type"


def unsettled(binding: Binding, stated: Sequence[str]) -> list[str]:
    """List the attributes and constants that the function does not take, and `when` leaves free."""
    operator = binding.operator
    names = [*operator.attrs, *(each.name for each in operator.inputs if each.form == "number")]
    fixed = {name for text in stated for name in _fixed(_parsed(text))}
    return [name for name in names if name not in binding.taken and name not in fixed]


def refuse_unsettled(declaration: Declaration, binding: Binding, name: str) -> None:
    _refuse_misspelt(declaration, binding, name)
    value = name if name in binding.operator.attrs else f"{name}.value[0]"
    declaration.fail(
        f"it does not take {name}, on which the result of {binding.operator.name} depends; add a "
        f'parameter {name}, or state the value that it assumes, as in when="{value} == ..."'
    )


def _refuse_open_signature(declaration: Declaration, binding: Binding, name: str) -> None:
    """Refuse `**keywords`, which may stand for `name` as well as for anything else."""
    for each in (each for each in binding.parameters if each.kind is each.VAR_KEYWORD):
        declaration.fail(
            f"**{each.name} does not tell whether it takes {name}; name its parameters, give a "
            f"wrapper functools.wraps, or state the value of {name} in `when`"
        )


def _refuse_misspelt(declaration: Declaration, binding: Binding, name: str) -> None:
    """Refuse a parameter that would keep its default although it is meant for `name`."""
    spellings = [name, *(alias for alias, meant in ALIASES.items() if meant == name)]
    for word in (each.name for each in binding.parameters if each.name not in binding.sources):
        if name in word.lower().split("_") or get_close_matches(
            word.lower(), spellings, cutoff=0.8
        ):
            declaration.fail(
                f"its parameter {word} looks like {name}, and would get nothing; write "
                f'names={{"{word}": "{name}"}}, or state the value of {name} in `when`'
            )


def _fixed(tree: ast.expr) -> Iterator[str]:
    """Yield the names whose values a condition states. To mention one is not enough."""
    match tree:
        case ast.BoolOp(ast.And(), parts):
            yield from (name for part in parts for name in _fixed(part))
        case ast.Compare(left, [ast.Eq()], [right]):
            yield from filter(None, map(_value_of, (left, right)))
        case ast.Compare(left, [ast.In()]):
            yield from filter(None, [_value_of(left)])
        case ast.Name(name) | ast.UnaryOp(ast.Not(), ast.Name(name)):
            yield name


def _value_of(tree: ast.expr) -> str | None:
    match tree:
        case ast.Name(name) | ast.Attribute(ast.Name(name), "value"):
            return name
        case ast.Subscript(ast.Attribute(ast.Name(name), "value")):
            return name
    return None


class _Renamer(ast.NodeTransformer):
    """With `is_matrix`, the function's tensors lack the operator's first axis."""

    def __init__(self, binding: Binding, is_matrix: bool) -> None:
        names = binding.operator.names
        self._names = {
            word: meant
            for word, meant in (ALIASES | dict(binding.sources)).items()
            if meant in names and (word in binding.sources or word not in names)
        }
        self._matrices = binding.sources.keys() if is_matrix else ()

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Name(self._names.get(node.id, node.id))

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        match node:
            case ast.Subscript(ast.Attribute(ast.Name(name), "shape"), ast.Constant(int(axis))) if (
                name in self._matrices
            ):
                return _parsed(f"{self._names.get(name, name)}.shape[{axis + 1}]")
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        match node:
            case ast.Attribute(ast.Name(name), "shape" | "rank") if name in self._matrices:
                field = "shape[1:]" if node.attr == "shape" else "rank - 1"
                return _parsed(f"{self._names.get(name, name)}.{field}")
        return self.generic_visit(node)


def _parsed(text: str) -> ast.expr:
    return ast.parse(" ".join(text.split()), mode="eval").body
