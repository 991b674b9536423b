"""Reads `accuracy`: how far a right result may lie from the reference."""

import ast
from collections.abc import Collection
from dataclasses import replace

from tvcore.errors import unknown
from tvcore.model.precision import PRECISIONS
from tvcore.userfiles.document import Item
from tvcore.userfiles.expression import Expression
from tvgen.language.reading import SPEC_LANGUAGE, definition, expression, literal, optional
from tvgen.spec.keys import (
    FLAG,
    TEXT,
    VALUE,
    WHEN,
    Key,
    either,
    named,
    read_keys,
    schema_of,
    some,
)
from tvgen.spec.migrations import migrate_bound
from tvgen.spec.model import Accuracy, DotProduct
from tvgen.values import dot_sets

RESULT = "result"

_MEASURES = ("ulp", "bound", "dot_product")
_ROLES = {"input": dot_sets.INPUT, "weight": dot_sets.WEIGHT}
_DOT_PRODUCT_KEYS = {
    "length": Key(VALUE, "The number of terms in each sum.", required=True),
    "accumulator": Key(VALUE, "The type in which they are summed.", required=True),
    "input": Key(
        named(VALUE),
        "The input operands, each with its elements' places in their sums.",
        required=True,
    ),
    "weight": Key(named(VALUE), "The same for the weights."),
    "bias": Key(TEXT, "The operand that is added to each sum."),
    "local_bound": Key(VALUE, "Whether the bound uses each sum's own inputs, and not the largest."),
}
_KEYS = {
    "ulp": Key(VALUE, "The error allowed, in units in the last place."),
    "toward_zero": Key(VALUE, "With ulp: the error allowed toward zero, if that differs."),
    "bound": Key(VALUE, "The absolute error allowed, from the inputs and `result`."),
    "let": Key(named(VALUE), "Names for parts of the bound."),
    "dot_product": Key(schema_of(_DOT_PRODUCT_KEYS), "TOSA's bound for a sum of products."),
    "exact_at_specials": Key(FLAG, "Whether zero, infinity and NaN must give exact results."),
    "flushes": Key(FLAG, "Whether subnormal inputs and results may become zero. They may."),
    "ties": Key(named(TEXT), "Outputs of indices, each with the input whose equal values tie."),
    "precision": Key({"enum": list(PRECISIONS)}, "The --precision under which this applies."),
    "when": WHEN,
}
_WORDS = ("exact", "derived", "returned")
ACCURACY = either({"enum": list(_WORDS)}, some(schema_of(_KEYS)))


def read_accuracy(
    item: Item, inputs: Collection[str], outputs: Collection[str], names: Collection[str]
) -> tuple[Accuracy, ...]:
    """Alternatives, of which the first that applies counts. Where none does, it is exact."""
    if isinstance(item.value, str):
        if (word := item.text()) not in _WORDS:
            problem = unknown("accuracy", word, _WORDS)
            item.place.fail(f"{problem} (or write a mapping with ulp, bound or dot_product)")
        found = Accuracy(item.place, is_derived=word == "derived", is_returned=word == "returned")
        return () if word == "exact" else (found,)
    return tuple(_accuracy(each, inputs, outputs, names) for each in item.items())


def _ulps(item: Item) -> float:
    value = literal(item)
    if type(value) not in (int, float) or not 0 <= value < float("inf"):
        item.place.fail(f'"{item.text()}" is no number of ULPs; give 0 or more')
    return float(value)


def _accuracy(
    item: Item, inputs: Collection[str], outputs: Collection[str], names: Collection[str]
) -> Accuracy:
    keys = read_keys(item, _KEYS)
    if keys.keys() != {"flushes"} and len(keys.keys() & _MEASURES) != 1:
        item.place.fail(f"give exactly one of {', '.join(_MEASURES)}")
    if "toward_zero" in keys and "ulp" not in keys:
        keys["toward_zero"].key.fail('"toward_zero" is a number of ULPs; use it with "ulp"')
    local = keys["let"].mapping() if "let" in keys else {}
    inner = [*names, *local, RESULT]
    ties = keys["ties"].mapping(outputs) if "ties" in keys else {}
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
        precision=keys["precision"].choice("precision", PRECISIONS)
        if "precision" in keys
        else None,
        may_flush="flushes" not in keys or keys["flushes"].flag(),
        ties={name: source.choice("input", inputs) for name, source in ties.items()},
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
    keys = read_keys(item, _DOT_PRODUCT_KEYS)
    operands: dict[str, tuple[int, Expression | None]] = {}
    for key, role in _ROLES.items():
        for name, term in keys[key].mapping(inputs).items() if key in keys else ():
            operands[name] = role, expression(term, names)
    if not keys["input"].mapping():
        keys["input"].key.fail("this names no input; add one, as in {input: position(...)}")
    if bias := keys.get("bias"):
        operands[bias.choice("input", inputs)] = dot_sets.BIAS, None
    return DotProduct(
        expression(keys["length"], names),
        expression(keys["accumulator"], names),
        optional(keys, "local_bound", names),
        operands,
    )
