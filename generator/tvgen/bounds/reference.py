"""Calls a spec's reference, and turns what goes wrong there into an error at the spec."""

import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from tvcore.model.types import Array
from tvgen.bind.nodes import Binding
from tvref.bounded import Ambiguous, Bounded, CannotCarry, LateGuard
from tvref.undefined import Undefined


def results(binding: Binding, inputs: Sequence[Array], magnitudes: bool = False) -> list[Array]:
    """The reference's outputs, checked against those that the spec declares."""
    with explained(binding):
        found = binding.spec.reference(binding.node, inputs, magnitudes)
    check_outputs(binding, found)
    return found


@contextmanager
def explained(binding: Binding) -> Iterator[None]:
    spec = binding.spec
    try:
        yield
    except (Undefined, Ambiguous):
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = {path.resolve().as_posix() for path in spec.sources} | set(map(str, spec.sources))
        last = next((frame for frame in reversed(frames) if frame.filename in own), frames[-1])
        where = f"{last.filename}:{last.lineno}"
        if isinstance(error, CannotCarry):
            spec.place.fail(
                f"{error} cannot carry an error bound ({where}: {last.line}); use the calls that "
                'docs/derived.md lists, or return a bound of your own with "accuracy: returned"'
            )
        if isinstance(error, LateGuard):
            spec.place.fail(
                f"a kernel without this guard would pass ({where}: {last.line}), as anything does "
                "after a division by zero or an overflow; guard the argument instead, as in "
                "where(s > 0, x / where(s > 0, s, 1), 0)"
            )
        spec.place.fail(
            f"the reference raised {type(error).__name__}: {error} ({where}); "
            "make its arguments and the spec's inputs and attrs agree"
        )


def check_outputs(binding: Binding, found: Sequence[Array | Bounded]) -> None:
    spec, node = binding.spec, binding.node
    is_right = [each.shape for each in found] == [each.shape for each in node.outputs]
    if not is_right or any(each.dtype.kind in "OUSc" for each in found):
        shapes = [list(each.shape) for each in found], [list(each.shape) for each in node.outputs]
        (spec.outputs[0].place if spec.outputs else spec.place).fail(
            f"the reference gives the shapes {shapes[0]}, and the spec {shapes[1]}; "
            "return one array of numbers for each output, or correct the spec"
        )


def with_own_bounds(binding: Binding, inputs: Sequence[Any]) -> list[tuple[Array, Array | None]]:
    """Each output of a reference that returns its bounds, with the bound if it has one."""
    with explained(binding):
        found = binding.spec.reference.call(binding.node, inputs)
    if len(binding.node.outputs) == 1 and len(found) == 2:
        found = [tuple(found)]
    pairs = [item if isinstance(item, tuple) else (item, None) for item in found]
    with explained(binding):
        values = [np.asarray(pair[0]) for pair in pairs]
    check_outputs(binding, values)
    try:
        return [
            (value, _own_bound(bound, value))
            for value, (_, bound) in zip(values, pairs, strict=True)
        ]
    except (TypeError, ValueError):
        binding.spec.accuracy[0].place.fail(
            "the reference must return (result, bound) for each float output, and the bound must "
            "be 0 or more: one number, or one for each element"
        )


def _own_bound(bound: Any, value: Array) -> Array | None:
    if bound is None and value.dtype.kind != "f":
        return None
    unit = np.broadcast_to(np.asarray(bound, np.float64), value.shape)
    if (~(unit >= 0) & np.isfinite(value)).any():
        raise ValueError
    return unit
