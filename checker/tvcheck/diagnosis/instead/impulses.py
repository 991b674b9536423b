"""Finds which terms of a product or a convolution reach one wrong element.

The kernel is called with all of its first operand set to zero but a part. Halving the parts that
it gets wrong leads to single elements.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tvcheck.diagnosis.instead.hypothesis import steps_of, supposing
from tvcheck.diagnosis.instead.matching import outputs
from tvcheck.diagnosis.instead.mistakes.tensors import zero_of
from tvcheck.harness.observation import Observation, kernel_of
from tvcheck.harness.setup import Harness
from tvcheck.results.outcome import OutcomeError
from tvcore.errors import listing
from tvcore.model.types import Array

_MOST_CALLS = 128
_MOST_LISTED = 2
# A wrong term differs by this share of itself, which is far more than any rounding.
_CLEARLY = 1 / 16


class Term(NamedTuple):
    """What an element of the first operand is multiplied by, on its way to the wrong element."""

    at: tuple[int, ...]
    right: float
    found: float


@dataclass(frozen=True)
class WrongTerms:
    """Terms that add up to the error of one element. As a `Claim`, it is about that call alone."""

    seen: Observation
    element: tuple[int, ...]
    terms: tuple[Term, ...]

    @property
    def kinds(self) -> frozenset[str]:
        return frozenset(map(_kind, self.terms))

    @property
    def text(self) -> str:
        node, parts = self.seen.node, []
        by_kind = {kind: [t for t in self.terms if _kind(t) == kind] for kind in self.kinds}
        name = node.inputs[0].name
        if lost := by_kind.get("lost"):
            parts.append(f"without the terms of {_listed(name, lost)}")
        if stray := by_kind.get("stray"):
            parts.append(f"with stray terms from {_listed(name, stray)}")
        if other := by_kind.get("misweighted"):
            first, more = other[0], len(other) - 1
            factors = f"times {self._weight(first.found)}, not {self._weight(first.right)}"
            parts.append(
                f"with {_listed(name, [first])} {factors}" + f" ({more} more such)" * bool(more)
            )
        return f"{node.outputs[0].name}{list(self.element)} {' and '.join(parts)}"

    def holds(self, seen: Observation) -> bool | None:
        pairs = zip(seen.inputs + seen.actual, self.seen.inputs + self.seen.actual, strict=False)
        return all(a.shape == b.shape and a.tobytes() == b.tobytes() for a, b in pairs) or None

    def _weight(self, factor: float) -> str:
        """Name the weight that a factor is, if only one can be."""
        operand = self.seen.node.inputs[1]
        weights = self.seen.arguments[1].astype(float) - zero_of(operand.name, self.seen)
        near = np.argwhere(np.abs(weights - factor) <= abs(factor) / 128)
        is_plain = self.seen.node.op not in ("block_matmul", "gguf_matmul")
        return (
            f"{operand.name}{near[0].tolist()}" if len(near) == 1 and is_plain else f"{factor:.4g}"
        )


def is_product(seen: Observation) -> bool:
    names = [operand.name for operand in seen.node.inputs]
    has_weights = names[1:2] in (["weight"], ["B"]) and seen.node.inputs[0].value is None
    return has_weights and all(np.isfinite(x).all() for x in seen.arguments)


def wrong_terms(
    seen: Observation, harness: Harness
) -> tuple[tuple[int, ...], tuple[Term, ...]] | None:
    """Return the worst element and its wrong terms, if they account for its error."""
    with np.errstate(all="ignore"):
        try:
            return _trace(seen, kernel_of(harness, seen)) if steps_of(seen) is not None else None
        except OutcomeError:
            return None


def _trace(
    seen: Observation, kernel: Callable[[Sequence[Array]], Sequence[Array]]
) -> tuple[tuple[int, ...], tuple[Term, ...]] | None:
    output, x = outputs(seen)[0], seen.inputs[0]
    at = output.wrong[output.error[output.wrong].argmax()]
    error, zero = output.found[at] - output.right[at], zero_of(seen.node.inputs[0].name, seen)
    room, heights = max(output.tolerance[at], abs(error) / 256), x.ravel().astype(float) - zero

    def respond(part: Array) -> Array:
        """Return the right value and the kernel's, with only this part of the operand left."""
        alone = np.full(x.size, zero).astype(x.dtype)
        alone[part] = x.ravel()[part]
        inputs = alone.reshape(x.shape), *seen.inputs[1:]
        right = supposing(seen, inputs).actual[0]
        return np.array([each.ravel()[at] for each in (right, kernel(inputs)[0])]).astype(float)

    if not 8 * room < abs(error) < np.inf:
        return None
    base, terms = respond(np.arange(0)), []
    if not abs(base[1] - base[0]) <= room:
        return None
    # Each part comes with its share of the error. That of a second half is what the first leaves.
    parts = [(np.flatnonzero(heights), error)]
    for _ in range(_MOST_CALLS):
        if not (parts := [(part, share) for part, share in parts if abs(share) > room]):
            break
        part, share = parts.pop()
        right, found = respond(half := part[: max(len(part) // 2, 1)]) - base
        if len(part) > 1:
            parts += [(part[len(half) :], share - found + right), (half, found - right)]
        elif len(part) and abs(found - right) > _CLEARLY * max(abs(right), abs(found)):
            index = tuple(map(int, np.unravel_index(part[0], x.shape)))
            terms.append(Term(index, right / heights[part[0]], found / heights[part[0]]))
    explained = sum((t.found - t.right) * (float(x[t.at]) - zero) for t in terms)
    if any(abs(share) > room for _, share in parts) or not abs(explained - error) <= 2 * room:
        return None
    return tuple(map(int, np.unravel_index(at, seen.actual[0].shape))), tuple(terms)


def _kind(term: Term) -> str:
    return "lost" if not term.found else "stray" if not term.right else "misweighted"


def _listed(name: str, terms: Sequence[Term]) -> str:
    """Word some elements: as a slice if they fill one, or else by the first of them."""
    places = np.array([term.at for term in terms])
    low, high = places.min(0), places.max(0) + 1
    if np.prod(high - low) == len(terms):
        ranges = (str(a) if b == a + 1 else f"{a}:{b}" for a, b in zip(low, high, strict=True))
        return f"{name}[{', '.join(ranges)}]"
    return listing([f"{name}{list(term.at)}" for term in terms], _MOST_LISTED)
