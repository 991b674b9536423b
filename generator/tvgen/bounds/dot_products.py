"""TOSA's bound on a sum of products, and what inexact inputs and `--precision` add to it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from tvcore.model.expected import Expected
from tvcore.model.types import TYPES, Array, ElementType, element_type, widen
from tvgen.bind.nodes import Binding
from tvgen.bounds.derived import arithmetic_of, shortened
from tvgen.bounds.reference import results
from tvgen.spec.model import DotProduct
from tvgen.values import dot_sets
from tvref.bounded import Bounded
from tvref.bounded.arithmetic import FACTOR_BITS, FLOAT32
from tvref.bounded.products import sum_of_products
from tvref.operators.convolution import CONVOLUTIONS, layout
from tvref.winograd import suits_winograd, with_winograd

# TOSA's limits on a dot product, for each rounding in it: on one error, and on their variance.
_ERROR_LIMIT = 2.0
_VARIANCE_LIMIT = 4 * 0.4
# The 1.1 draft's limit on one error, where the inputs are float32.
_DRAFT_ERROR_LIMIT = 6.0

# For what all the data sets of a node have in common.
_per_node = lru_cache(maxsize=16)


def magnitudes(binding: Binding, dot: DotProduct, inputs: Sequence[Array]) -> list[Array]:
    """The operands from which a dot product's bound is computed."""
    floor = TYPES[binding.node.inputs[0].type].smallest_normal
    sizes = [
        np.asarray(np.maximum(np.abs(widen(array)), floor)) if each.name in dot.operands else array
        for each, array in zip(binding.node.inputs, inputs, strict=True)
    ]
    if dot.local_bound and not dot.local_bound.holds(binding.scope()):
        places = _places(binding, dot, dot_sets.INPUT)
        largest = np.max([sizes[place].max() for place in places])
        for place in places:
            sizes[place] = np.full(sizes[place].shape, largest)
    return sizes


@_per_node
def _places(binding: Binding, dot: DotProduct, role: int) -> list[int]:
    roles = [dot.operands.get(operand.name, (None,))[0] for operand in binding.node.inputs]
    return [place for place, found in enumerate(roles) if found == role]


@_per_node
def accumulator_of(binding: Binding, dot: DotProduct) -> ElementType:
    try:
        return element_type(dot.accumulator(binding.scope()))
    except ValueError as error:
        dot.accumulator.place.fail(str(error))


def dot_product(
    binding: Binding, dot: DotProduct, expected: Expected, total: Array,
    accumulator: ElementType, dot_set: int | None = None,
) -> Expected:  # fmt: skip
    """`total` is the operator's result on the magnitudes."""
    element = TYPES[expected.type]
    finer = accumulator.fraction_bits - element.fraction_bits
    has_bias = bool(_places(binding, dot, dot_sets.BIAS))
    roundings = math.ceil(dot.length.whole(binding.scope()) / 2 ** (finer / 2)) + has_bias
    half_step = 2.0 ** (-1 - element.fraction_bits)
    is_draft = binding.node.inputs[0].type == FLOAT32.name and binding.precision.allows("arm")
    limit = (_DRAFT_ERROR_LIMIT if is_draft else _ERROR_LIMIT) * roundings
    unit = np.asarray(np.maximum(total * half_step, element.smallest_normal))
    reach = np.asarray(total * (1 + limit * half_step))
    if np.count_nonzero(np.abs(reach) <= element.highest) < reach.size:
        unit = np.where(np.isfinite(widen(reach.astype(element.dtype))), unit, np.inf)
    return replace(
        expected,
        unit=unit,
        limit=(limit, limit),
        variance=None if dot_set is None else _VARIANCE_LIMIT * roundings,
        unbiased=dot_set in dot_sets.UNBIASED_SETS,
    )


def as_declared(
    binding: Binding, dot: DotProduct, inputs: Sequence[Array], expected: Expected, index: int
) -> Expected:
    """Widen TOSA's bound on one output by what the declared precisions may lose."""
    if not list(filter(binding.precision.allows, _freedoms(binding, dot))):
        return expected
    arithmetic = arithmetic_of(binding, is_exact=True)
    tensors = [Bounded.exactly(array, arithmetic) for array in inputs]
    lost = carried(binding, dot, tensors, index).radius
    if not lost.any():
        return expected
    unit = shortened(expected.units * expected.limit[1] + lost)
    return replace(expected, unit=unit, limit=(1.0, 1.0), variance=None, unbiased=False)


@_per_node
def _freedoms(binding: Binding, dot: DotProduct) -> list[str]:
    """The names that can bear on this node, found without working out their bounds."""
    names = ["half"] * (accumulator_of(binding, dot).name != "float16")
    if _places(binding, dot, dot_sets.WEIGHT):
        most = max(TYPES[o.type].fraction_bits for o in binding.node.inputs[:2])
        names += [name for name, bits in FACTOR_BITS.items() if bits < most]
    if binding.spec.reference.function in CONVOLUTIONS:
        weight = np.broadcast_to(0.0, binding.node.inputs[1].shape)
        names += ["winograd"] * suits_winograd(layout(binding.node, weight)[1])
    return names


def carried(binding: Binding, dot: DotProduct, tensors: Sequence[Bounded], index: int) -> Bounded:
    """The range of one output, without the rounding errors that TOSA's own bound covers."""
    inputs, weights, biases = (_places(binding, dot, role) for role in range(3))
    # Without weights, the inputs are not multiplied by one another.
    factors = inputs + weights if weights else inputs[:1]
    order = factors + [place for place in inputs + biases if place not in factors]

    def combine(magnitudes: bool, *arrays: Array) -> Array:
        given = dict(zip(order, arrays, strict=True))
        every = [given.get(place, tensor.value) for place, tensor in enumerate(tensors)]
        return results(binding, every, magnitudes)[index]

    length: int | None = dot.length.whole(binding.scope())
    if "half" in binding.precision.declared:
        # A pool or a transform scales its terms, so a sum of ones does not count them.
        counts = combine(
            True, *(np.full(tensors[at].shape, 1.0 * (at not in biases)) for at in order)
        )
        if not (counts % 1).any() and (weights or (counts == length).all()):
            length = None
    chosen = [tensors[place] for place in order]
    result = sum_of_products(
        partial(combine, False),
        chosen[: len(factors)],
        chosen[len(factors) :],
        measure=partial(combine, True),
        length=length,
    )
    if binding.spec.reference.function in CONVOLUTIONS:
        return with_winograd(result, tensors[0], *layout(binding.node, tensors[1]))
    return result
