"""The common form into which each model format is read, and the cases that nodes lower to."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tvcore.errors import UserError, unknown
from tvcore.model.types import Array, Shape

# TOSA has neither type, and converters to it make the same changes.
STAND_INS = {"int64": "int32", "uint8": "int8"}
_LONGEST_NAME = 80


class Unmapped(Exception):
    """A node cannot be written as cases. The message says why, in words that nodes can share."""


def escaped(name: object, longest: int = _LONGEST_NAME) -> str:
    """Shorten a model's text to one line that cannot steer a terminal or leave a YAML comment."""
    text = name.decode(errors="backslashreplace") if isinstance(name, bytes) else str(name)
    if len(text) > longest:
        text = f"{text[: longest // 4]}...{text[-longest * 3 // 4 :]}"
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def require_value(value: Array | None, what: str) -> Array:
    if value is None:
        raise Unmapped(f"{what} must be constant, and is computed or in a file that is absent")
    return value


@dataclass(frozen=True, eq=False)
class Quantisation:
    """One scale and zero point, or one for each place along `axis`. None if it is not known."""

    scales: Array | None
    zero_points: Array | None
    axis: int = 0


@dataclass(frozen=True, eq=False)
class Tensor:
    name: str
    element: str
    shape: Shape = ()
    # Whether it is the same on every run. Only a small one has its value here.
    constant: bool = False
    value: Array | None = None
    quantisation: Quantisation | None = None
    # If its shape is not known: the operator or input at which shapes were lost.
    lost_at: str | None = None

    @property
    def type(self) -> str:
        return STAND_INS.get(self.element, self.element)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_float(self) -> bool:
        return "float" in self.element

    def axis(self, axis: int) -> int:
        """Normalise an axis that may be negative."""
        return range(self.rank)[axis]

    def integers(self, what: str) -> list[int]:
        return [int(item) for item in require_value(self.value, what).flat]

    @property
    def scales(self) -> Array:
        if not self.quantisation:
            raise Unmapped("it mixes quantised tensors with others")
        scales = require_value(self.quantisation.scales, "a scale").astype(np.float64).ravel()
        if not (np.isfinite(scales) & (scales > 0)).all():
            raise Unmapped("a scale is not a positive number")
        return scales

    @property
    def scale(self) -> float:
        if len(set(self.scales)) > 1:
            raise Unmapped("only weights may have a scale for each channel")
        return float(self.scales[0])

    @property
    def stored_zero_point(self) -> int:
        if not self.quantisation:
            return 0
        stored = require_value(self.quantisation.zero_points, "a zero point")
        points = np.unique(stored.astype(np.int64))
        if len(points) > 1:
            raise Unmapped("its channels have zero points of their own, and TOSA has one for all")
        return int(points[0])

    @property
    def zero_point(self) -> int:
        """The zero point in `type`. A uint8 tensor becomes int8, with a zero point 128 lower."""
        return self.stored_zero_point - (128 if self.element == "uint8" else 0)


# Stands for an optional input that is left out.
ABSENT = Tensor("", "", constant=True)


@dataclass(frozen=True, eq=False)
class Layer:
    """One of the model's nodes. An optional input that is left out has no name."""

    name: str
    op: str
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    attrs: dict[str, Any] = field(default_factory=dict)
    # It works on shapes or constants alone, or is part of a quantised node beside it.
    folded: bool = False
    # The operator whose rule it follows, if that is not `op`.
    acts_as: str | None = None

    @property
    def x(self) -> Tensor:
        return self.inputs[0]

    @property
    def y(self) -> Tensor:
        return self.outputs[0]

    @property
    def rule_op(self) -> str:
        return self.acts_as or self.op

    def optional(self, place: int) -> Tensor | None:
        return self.inputs[place] if place < len(self.inputs) and self.inputs[place].name else None


@dataclass(frozen=True, eq=False)
class CaseEntry:
    """One entry of `cases`, for the built-in spec that `spec` names."""

    spec: str
    values: dict[str, Any]
    note: str = ""


def entry(spec: str, note: str = "", /, **values: Any) -> CaseEntry:
    """Make a case's entry. A value of None is left out, so that the spec chooses it."""
    given = {name: value for name, value in values.items() if value is not None}
    return CaseEntry(spec, given, note)


Entries = Iterator[CaseEntry]
Rule = Callable[[Layer], Iterable[CaseEntry]]


@dataclass(frozen=True)
class Model:
    layers: list[Layer]
    # How to lower an operator, or the reason why it is not.
    rules: Mapping[str, Rule | str]
    # The sizes that the model left open, as they were set.
    sizes: Mapping[str, int]


def resolve_sizes(
    wanted: Mapping[str, str], given: Mapping[str, int], defaults: Mapping[str, int]
) -> dict[str, int]:
    """Give a size to each open name in `wanted`, which says where the model uses the name."""
    for name in given:
        if name not in wanted:
            raise UserError(f"--dim: {unknown('open size', name, wanted)}")
    sizes = {**defaults, **given}
    if missing := [name for name in wanted if name not in sizes]:
        lines = "".join(f"\n  {name}: {wanted[name]}" for name in missing)
        words = shlex.join(word for name in missing for word in ("--dim", f"{name}=N"))
        raise UserError(f"the model leaves sizes open:{lines}\nset them with {words}")
    return {name: sizes[name] for name in wanted}
