"""A JSON Schema for specs, from which editors complete keys and show what they mean.

It is more lenient than `tvgen lint`: most values are expressions, which it cannot check.
"""

from typing import Any

from tvcore.model.types import TYPES
from tvgen.spec.files import built_in_files
from tvgen.values.patterns import PATTERNS
from tvref.registry import references

Schema = dict[str, Any]

_VALUE: Schema = {"type": ["string", "number", "boolean", "array"]}
_TEXT: Schema = {"type": "string"}
_FLAG: Schema = {"type": "boolean"}


def _either(*choices: Schema) -> Schema:
    return {"anyOf": list(choices)}


def _some(item: Schema) -> Schema:
    """One value stands for a list of one."""
    return _either({"type": "array", "items": item}, item)


def _named(value: Schema, **known: Schema) -> Schema:
    return {"type": ["object", "null"], "properties": known, "additionalProperties": value}


def _keys(**keys: tuple[Schema, str]) -> Schema:
    properties = {name: kind | {"description": text} for name, (kind, text) in keys.items()}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _suggesting(words: Any) -> Schema:
    return _either({"enum": sorted(words)}, _VALUE)


_WHEN = _VALUE, "The condition under which this applies."
_DOMAIN = _either(
    _suggesting(["tails", "small"]),
    _keys(
        values=(_suggesting(["tails", "small"]), "A list, a range such as 1..3, tails or small."),
        when=(_VALUE, "It varies only where this holds; elsewhere it takes its first value."),
        where=(_VALUE, "Only the values for which this condition on `value` holds."),
        up_to=(_VALUE, "The upper limit of a size or a count."),
    ),
)
_VARIABLE = _either(
    _DOMAIN,
    _keys(length=(_VALUE, "A list's length."), each=(_DOMAIN, "Its elements; `i` is the index.")),
    _keys(rank=(_VALUE, "A shape's rank."), tails=(_VALUE, "Its axes that kernels tile.")),
)
_WINDOW = _keys(
    over=(_VALUE, "The axes' names. For H, this defines KH, IH and OH."),
    kernel=(_DOMAIN, "The taps on each axis."),
    stride=(_DOMAIN, "The step on each axis."),
    dilation=(_DOMAIN, "The gap between taps on each axis."),
    pad=(_DOMAIN, "The padding on each side of each axis."),
    out_pad=(_DOMAIN, "In place of pad, for a transposed window."),
)
_LIMIT = _keys(
    range=(_TEXT, "low..high, for finite values."),
    then=(_VALUE, "A last adjustment of the input."),
    when=_WHEN,
)
_DOT_PRODUCT = _keys(
    length=(_VALUE, "The number of terms in each sum."),
    accumulator=(_VALUE, "The type in which they are summed."),
    input=(_named(_VALUE), "The input operands, each with its elements' places in their sums."),
    weight=(_named(_VALUE), "The same for the weights."),
    bias=(_TEXT, "The operand that is added to each sum."),
    local_bound=(_VALUE, "Whether the bound uses each sum's own inputs, and not the largest."),
)
_ACCURACY = _keys(
    ulp=(_VALUE, "The error allowed, in units in the last place."),
    toward_zero=(_VALUE, "With ulp: the error allowed toward zero, if that differs."),
    bound=(_VALUE, "The absolute error allowed, from the inputs and `result`."),
    let=(_named(_VALUE), "Names for parts of the bound."),
    dot_product=(_DOT_PRODUCT, "TOSA's bound for a sum of products."),
    exact_at_specials=(_FLAG, "Whether zero, infinity and NaN must give exact results."),
    when=_WHEN,
)
_INPUTS = _named(_TEXT), "Operands in argument order, as in T[N, C], or T[1] = zp for a constant."
_OUTPUTS = _either(_named(_TEXT), _some(_TEXT)), "Operands; in a graph, the names of tensors."
_STEPS = _some(_TEXT), "A graph's nodes in order, as in: y = add(a, b) -> T[N]"
_PINS = _some(_named(_VALUE))


def spec_schema() -> Schema:
    pattern = _either(*({"const": n, "description": f.__doc__} for n, f in PATTERNS.items()))
    graph = _keys(inputs=_INPUTS, steps=_STEPS, outputs=_OUTPUTS)
    keys = _keys(
        op=(_suggesting(references()), "The operator's name."),
        graph=(_TEXT, "In place of op: the name of a graph of operators."),
        summary=(_TEXT, "A line for people."),
        extends=(_some(_suggesting(built_in_files())), "Specs to start from: paths or names."),
        types=(
            _some(_named(_some(_suggesting(TYPES)), profile=_TEXT)),
            "Rows that give each type name a type, and may name their TOSA profile.",
        ),
        vary=(_named(_VARIABLE), "Variables that the planner chooses. All pairs are covered."),
        window=(_WINDOW, "Kernels, strides and pads, and the sizes that follow from them."),
        broadcast=(_VALUE, "Inputs that may have size 1 on any axis of `shape`."),
        derive=(_named(_VALUE), "Values that follow from others."),
        inputs=_INPUTS,
        outputs=_OUTPUTS,
        attrs=(
            _some(_either(_TEXT, _named(_some(_suggesting(TYPES))))),
            "The variables that are the node's attributes, each with its type or enum's values.",
        ),
        rules=(_named(_VALUE), "Named conditions. Each yields invalid cases that break it alone."),
        needs=(_named(_VALUE), "Extensions, each with the condition under which it is needed."),
        data=(
            _some(_either(pattern, _named(_named(_VALUE, when=_VALUE)))),
            "Data sets: a pattern, or a name with an expression for some inputs.",
        ),
        limits=(_named(_some(_either(_TEXT, _LIMIT))), "What each input's values stay within."),
        cover=(_some(_VALUE), "Crosses: each combination of these expressions gets a case."),
        cases=(_PINS, "Cases to add as stated."),
        fast_paths=(_PINS, "Values for which libraries keep a special kernel."),
        accuracy=(_either({"const": "exact"}, _some(_ACCURACY)), "How close a result must be."),
        inplace=(_some(_TEXT), "Inputs whose buffer the output may share."),
        monotonic=(_FLAG, "Whether outputs move one way with each input, on either side of zero."),
        ref=(_TEXT, "FILE.py:FUNCTION, which computes your own operator. This runs Python."),
        steps=_STEPS,
        graphs=(_named(graph), "Named graphs, for the attributes of cond_if and while_loop."),
        calls=(_VALUE, "How often a graph is called on each data set."),
    )
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": "tvgen spec", **keys}
