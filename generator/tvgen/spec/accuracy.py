"""Reads `accuracy`: how far a right result may lie from the reference."""

import ast
from collections.abc import Collection
from dataclasses import replace

from tvcore.errors import unknown
from tvcore.userfiles.document import Item
from tvcore.userfiles.expression import Expression
from tvgen.language.reading import SPEC_LANGUAGE, definition, expression, literal, optional
from tvgen.spec.migrations import migrate_bound
from tvgen.spec.model import Accuracy, DotProduct
from tvgen.values import dot_sets

RESULT = "result"

_KINDS = ("ulp", "bound", "dot_product")
_KEYS = (*_KINDS, "when", "toward_zero", "let", "exact_at_specials")
_ROLES = {"input": dot_sets.INPUT, "weight": dot_sets.WEIGHT}


def read_accuracy(
    item: Item, inputs: Collection[str], names: Collection[str]
) -> tuple[Accuracy, ...]:
    """Alternatives, of which the first that applies counts. Where none does, it is exact."""
    if isinstance(item.value, str):
        if item.text() != "exact":
            item.place.fail('write "exact", or a mapping with ulp, bound or dot_product')
        return ()
    return tuple(_accuracy(each, inputs, names) for each in item.items())


def _ulps(item: Item) -> float:
    value = literal(item)
    if type(value) not in (int, float) or not 0 <= value < float("inf"):
        item.place.fail(f'"{item.text()}" is no number of ULPs; give 0 or more')
    return float(value)


def _accuracy(item: Item, inputs: Collection[str], names: Collection[str]) -> Accuracy:
    keys = item.mapping(_KEYS)
    if sum(kind in keys for kind in _KINDS) != 1:
        item.place.fail(f"give exactly one of {', '.join(_KINDS)}")
    if "toward_zero" in keys and "ulp" not in keys:
        keys["toward_zero"].key.fail('"toward_zero" is a number of ULPs; use it with "ulp"')
    local = keys["let"].mapping() if "let" in keys else {}
    inner = [*names, *local, RESULT]
    ulp = None
    if "ulp" in keys:
        ulp = _ulps(keys.get("toward_zero", keys["ulp"])), _ulps(keys["ulp"])
    accuracy = Accuracy(
        item.place,
        optional(keys, "when", names),
        ulp,
        expression(migrate_bound(keys["bound"]), inner) if "bound" in keys else None,
        _dot_product(keys["dot_product"], inputs, names) if "dot_product" in keys else None,
        {name: definition(each, inner) for name, each in local.items()},
        "exact_at_specials" in keys and keys["exact_at_specials"].flag(),
    )
    if not accuracy.bound:
        return accuracy
    let = {name: _without_inf(part, inner) for name, part in accuracy.let.items()}
    finite = replace(accuracy, bound=_without_inf(accuracy.bound, inner), let=let)
    return replace(accuracy, without_inf=finite)


def _without_inf(formula: Expression, names: Collection[str]) -> Expression:
    """With 0 in place of an `inf` that is the whole formula, or a branch of a choice in it."""
    if "inf" not in formula.names:
        return formula

    def zeroed(tree: ast.expr) -> ast.expr:
        is_inf = isinstance(tree, ast.Name) and tree.id == "inf"
        return ast.copy_location(ast.Constant(0.0), tree) if is_inf else tree

    whole = zeroed(ast.parse(formula.text, mode="eval").body)
    for tree in ast.walk(whole):
        match tree:
            case ast.Call(ast.Name("where"), [condition, *branches]):
                tree.args = [condition, *map(zeroed, branches)]
            case ast.IfExp(_, first, second):
                tree.body, tree.orelse = zeroed(first), zeroed(second)
    return SPEC_LANGUAGE.compile(whole, formula.place, names)


def _dot_product(item: Item, inputs: Collection[str], names: Collection[str]) -> DotProduct:
    required = ("length", "accumulator", "input")
    keys = item.mapping((*required, "weight", "bias", "local_bound"), required)
    operands: dict[str, tuple[int, Expression | None]] = {}
    for key, role in _ROLES.items():
        for name, term in keys[key].mapping(inputs).items() if key in keys else ():
            operands[name] = role, expression(term, names)
    if not keys["input"].mapping():
        keys["input"].key.fail("this names no input; add one, as in {input: position(...)}")
    if bias := keys.get("bias"):
        if bias.text() not in inputs:
            bias.place.fail(unknown("input", bias.text(), inputs))
        operands[bias.text()] = dot_sets.BIAS, None
    return DotProduct(
        expression(keys["length"], names),
        expression(keys["accumulator"], names),
        optional(keys, "local_bound", names),
        operands,
    )
