"""Reads `data` and `limits`: what each data set holds, and what no input may hold."""

from collections.abc import Collection, Sequence

from tvcore.model.types import TYPES, type_name
from tvcore.userfiles.document import Item
from tvgen.language.reading import expression, optional, span
from tvgen.spec.keys import (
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
from tvgen.spec.model import INDEX, Limit, OperandSpec, Recipe
from tvgen.spec.space import checked_name
from tvgen.values.patterns import PATTERNS
from tvgen.values.rows import GENERAL, GENERAL_FOR_OTHERS

_WIDE_BITS = 16
_DEFAULT = ("random", "specials")
_PATTERN = either(*({"const": name, "description": f.__doc__} for name, f in PATTERNS.items()))
DATA = some(either(_PATTERN, named(named(VALUE, when=VALUE))))
_LIMIT_KEYS = {
    "range": Key(TEXT, "low..high, for finite values."),
    "then": Key(VALUE, "A last adjustment of the input."),
    "when": WHEN,
}
LIMITS = named(some(either(TEXT, schema_of(_LIMIT_KEYS))))


def _drawn(inputs: Sequence[OperandSpec]) -> list[str]:
    return [each.name for each in inputs if each.value is None]


def _value_names(inputs: Sequence[OperandSpec], names: Collection[str]) -> list[str]:
    operands = [name for each in inputs for name in (each.name, f"{each.name}.shape")]
    return [*names, *operands, *PATTERNS, INDEX]


def read_data(
    item: Item, inputs: Sequence[OperandSpec], names: Collection[str]
) -> tuple[Recipe, ...]:
    """A later data set replaces an earlier one of the same name."""
    recipes: dict[str, Recipe] = {}
    for entry in item.items():
        if isinstance(entry.value, str):
            name = entry.choice("pattern", PATTERNS)
            recipes[name] = Recipe(name, name, {}, None)
            continue
        for name, body in entry.mapping().items():
            keys = body.mapping([*_drawn(inputs), "when"])
            built = {
                operand: expression(value, _value_names(inputs, names))
                for operand, value in keys.items()
                if operand != "when"
            }
            default = name if checked_name(name, body.key) in PATTERNS else "random"
            recipes[name] = Recipe(name, default, built, optional(keys, "when", names))
    return tuple(recipes.values()) or tuple(Recipe(name, name, {}, None) for name in _DEFAULT)


def general_data(inputs: Sequence[OperandSpec]) -> tuple[Recipe, ...]:
    """Data sets that aim at the usual faults of fused kernels, whatever the operator."""
    first, *others = _drawn(inputs) or [""]
    recipes = [Recipe(name, "random", {}, None, {first: name}) for name in GENERAL]
    for name in GENERAL_FOR_OTHERS if others else ():
        recipes.append(Recipe(f"others_{name}", "random", {}, None, dict.fromkeys(others, name)))
    if others:  # For attention, these are equal scores, with a value that shows each key alone.
        for name in ("zeros", "few_in_row"):
            patterns = {first: name, others[-1]: "one_hot_rows"}
            recipes.append(Recipe(f"{name}_then_one_hot", "random", {}, None, patterns))
    return tuple(recipes)


def refuse_unlimited_integers(inputs: Sequence[OperandSpec], limited: Collection[str]) -> None:
    """Random wide integers are never a label or a length in range, so that logic would not run."""
    for each in (each for each in inputs if each.value is None and each.name not in limited):
        traits = TYPES.get(type_name(each.type))
        if traits and not traits.is_float and traits.bits >= _WIDE_BITS:
            each.place.fail(
                f"{each.name} would get any {each.type}, and so no index or length in range; give "
                f'its range, as in "limits": {{"{each.name}": "0..C - 1"}}, '
                "which a decorator takes in `spec`"
            )


def read_limits(
    item: Item, inputs: Sequence[OperandSpec], names: Collection[str]
) -> dict[str, tuple[Limit, ...]]:
    value_names = _value_names(inputs, names)

    def limit(entry: Item) -> Limit:
        mapped = isinstance(entry.value, dict)
        keys = read_keys(entry, _LIMIT_KEYS) if mapped else {"range": entry}
        ends = span(keys["range"], value_names) if "range" in keys else None
        if "range" in keys and ends is None:
            keys["range"].place.fail("expected a range; write it as low..high")
        return Limit(ends, optional(keys, "then", value_names), optional(keys, "when", names))

    entries = item.mapping(_drawn(inputs))
    return {name: tuple(map(limit, entry.items())) for name, entry in entries.items()}
