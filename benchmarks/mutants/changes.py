"""The kinds of change. Each looks at one node of a function, and knows nothing of operators."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tree_sitter import Node

from .syntax import Function, field, text

# A float has no narrower type on every device, so its value goes through this instead.
TO_HALF = """static float to_half(float value)
{
    ushort bits;
    vstore_half_rte(value, 0, (half *)&bits);
    return vload_half(0, (half *)&bits);
}
"""

_COMPARISONS = {
    "<": ("<=", ">="),
    "<=": ("<", ">"),
    ">": (">=", "<="),
    ">=": (">", "<"),
    "==": ("!=",),
    "!=": ("==",),
}
_OPERATORS = {
    **{"+": "-", "-": "+", "*": "+", "/": "%", "%": "/", "<<": ">>", ">>": "<<"},
    **{"&": "|", "|": "&", "^": "|", "&&": "||", "||": "&&"},
    **{"+=": "-=", "-=": "+=", "*=": "+=", "/=": "%=", "&=": "|=", "|=": "&="},
}
_ORDER_MATTERS = ("-", "/", "%", "<<", ">>")
_NARROWER = {"long": "int", "int": "short", "uint": "ushort"}
_NUMBERS = ("int", "uint", "long", "float")
_BUILT_INS = (("min", "max"), ("max", "min"), ("_rte", "_rtz"), ("_rtz", "_rte"), ("_sat", ""))
# Names, or the parts of names between underscores, that a slip of the hand exchanges.
_TWINS = """
    x:y y:z X:Y Y:Z ox:oy oy:oz kx:ky ky:kz H:W W:K W:OW IC:OC a:b row:column height:width
    top:left bottom:right low:high in:out stride:dilation pitch:width across:down real:imag
    numerator:denominator input:output input:weight true:false read:write run:span length:inner
    input1:input2 steps1:steps2 scale1:scale2 zp1:zp2 multiplier:shift
"""
_PAIRS = [pair.split(":")[::way] for pair in _TWINS.split() for way in (1, -1)]


class Edit(NamedTuple):
    """Puts `new` in place of the source's characters from `start` to `end`."""

    start: int
    end: int
    new: str


def _replace(node: Node, new: str) -> Edit:
    return Edit(node.start_byte, node.end_byte, new)


def _exchange(parent: Node, first: Node, second: Node) -> Edit:
    between = text(parent)[
        first.end_byte - parent.start_byte : second.start_byte - parent.start_byte
    ]
    return Edit(first.start_byte, second.end_byte, text(second) + between + text(first))


def _sign(node: Node) -> str:
    sign = node.child_by_field_name("operator")
    return text(sign) if sign else ""


def _comparison(node: Node, _: Function) -> Iterator[Edit]:
    for other in _COMPARISONS.get(_sign(node), ()):
        yield _replace(field(node, "operator"), other)


def _bound(node: Node, _: Function) -> Iterator[Edit]:
    """One fewer. A changed comparison already gives one more."""
    if _sign(node) in ("<", ">=") and (bound := field(node, "right")).type != "number_literal":
        yield _replace(bound, f"{text(bound)} - 1")


def _operator(node: Node, _: Function) -> Iterator[Edit]:
    sign = _sign(node)
    if node.type in ("binary_expression", "assignment_expression") and sign in _OPERATORS:
        yield _replace(field(node, "operator"), _OPERATORS[sign])
        if node.type == "assignment_expression":
            yield _replace(field(node, "operator"), "=")
    if node.type == "call_expression":
        name = field(node, "function")
        for old, new in _BUILT_INS:
            if old in text(name):
                yield _replace(name, text(name).replace(old, new))


def _constant(node: Node, _: Function) -> Iterator[Edit]:
    if node.type != "number_literal":
        return
    if whole := re.fullmatch(r"(-?(?:0x[\dA-F]+|\d+))([uL]?)", text(node)):
        value, spell = int(whole[1], 0), hex if "x" in whole[1] else str
        for other in (value + 1, value - 1) if value else (1,):
            yield _replace(node, spell(other) + whole[2])
    else:
        yield _replace(node, "1.0f" if text(node) == "0.0f" else f"(2 * {text(node)})")


def _swap(node: Node, function: Function) -> Iterator[Edit]:
    def sort(argument: Node) -> str:
        declared = function.variables.get(text(argument), "int")
        return "number" if declared in _NUMBERS else declared

    if node.type == "argument_list":
        for first, second in zip(node.named_children, node.named_children[1:], strict=False):
            if sort(first) == sort(second):
                yield _exchange(node, first, second)
    elif node.type == "binary_expression" and _sign(node) in _ORDER_MATTERS:
        yield _exchange(node, field(node, "left"), field(node, "right"))
    elif node.type == "conditional_expression":
        yield _exchange(node, field(node, "consequence"), field(node, "alternative"))
    elif node.type == "subscript_expression" and field(node, "argument").type == node.type:
        yield _exchange(node, field(field(node, "argument"), "index"), field(node, "index"))


def _name(node: Node, function: Function) -> Iterator[Edit]:
    if node.type not in ("identifier", "field_identifier") or not node.parent:
        return
    if node == node.parent.child_by_field_name("declarator"):
        return
    parts = text(node).split("_")
    for old, new in _PAIRS:
        twin = "_".join(new if part == old else part for part in parts)
        if old in parts and any(
            each.type == node.type and text(each) == twin for each in function.nodes
        ):
            yield _replace(node, twin)


def _narrow(node: Node, function: Function) -> Iterator[Edit]:
    # The host fixes the sizes of a kernel's own parameters, and what pointers point to.
    signature = node.type in ("parameter_declaration", "function_definition")
    if node.type in ("declaration", "type_descriptor") or (signature and function.is_helper):
        declared = field(node, "type")
        if text(declared) in _NARROWER and not re.match(r"[\w ]+\*", text(node)):
            yield _replace(declared, _NARROWER[text(declared)])
    elif node.type == "init_declarator":
        name, value = text(field(node, "declarator")), field(node, "value")
        if function.variables.get(name) == "float" and value.type != "number_literal":
            yield _replace(value, f"to_half({text(value)})")
    elif node.type == "assignment_expression" and _sign(node) != "=":
        name = text(field(node, "left"))
        if function.variables.get(name) == "float":
            yield Edit(node.end_byte, node.end_byte, f", {name} = to_half({name})")


def _term(node: Node, _: Function) -> Iterator[Edit]:
    if node.type == "binary_expression" and _sign(node) not in _COMPARISONS:
        left, right = field(node, "left"), field(node, "right")
        yield Edit(left.end_byte, right.end_byte, "")
        if _sign(node) not in _ORDER_MATTERS:
            yield Edit(left.start_byte, right.start_byte, "")
    elif node.type == "conditional_expression":
        yield _replace(field(node, "condition"), "0")
        yield _replace(field(node, "condition"), "1")
    elif node.type == "unary_expression":
        yield _replace(field(node, "operator"), "")
    elif node.type == "cast_expression":
        yield Edit(node.start_byte, field(node, "value").start_byte, "")
    elif node.type == "call_expression" and text(field(node, "function")) in ("min", "max"):
        for argument in field(node, "arguments").named_children:
            yield _replace(node, f"({text(argument)})")
    elif node.type == "call_expression" and text(field(node, "function")) in ("fabs", "rint"):
        yield _replace(field(node, "function"), "")


def _statement(node: Node, _: Function) -> Iterator[Edit]:
    if node.type == "expression_statement":
        yield _replace(node, ";")
    elif node.type == "if_statement":
        yield _replace(field(node, "condition"), "(0)")


KINDS: dict[str, Callable[[Node, Function], Iterator[Edit]]] = {
    "comparison": _comparison,
    "bound": _bound,
    "operator": _operator,
    "constant": _constant,
    "swap": _swap,
    "name": _name,
    "narrow": _narrow,
    "term": _term,
    "statement": _statement,
}
