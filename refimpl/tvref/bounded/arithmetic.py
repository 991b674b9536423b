"""The number formats in which a right kernel may work."""

from dataclasses import dataclass, field

from tvcore.model.types import TYPES, ElementType

FLOAT32 = TYPES["float32"]
# One unit in float32's last place, at most, as a share of the value.
ULP = 2.0**-FLOAT32.fraction_bits
# The bits of fraction that each declaration leaves to the factors of a product.
FACTOR_BITS = {"tf32": 10, "bfloat16": 7}


def rounding_error(type: ElementType) -> float:
    """Return the most that rounding to nearest changes a normal value, as a share of it."""
    return 2.0 ** (-1 - type.fraction_bits)


@dataclass(frozen=True)
class Precision:
    """The names of `--precision` that are declared. It notes which names would have mattered."""

    declared: frozenset[str] = frozenset()
    asked: set[str] = field(default_factory=set)

    def allows(self, name: str) -> bool:
        self.asked.add(name)
        return name in self.declared


@dataclass(frozen=True)
class Arithmetic:
    """Float32 steps in a kernel whose tensors have `type`."""

    type: ElementType = FLOAT32
    precision: Precision = field(default_factory=Precision)
    # Whether any step may be rounded to `type`. If not, the formula says which may.
    rounds_every_step: bool = False
    # Whether float32 steps cost nothing, because a spec gives its own bound for them.
    is_exact: bool = False

    @property
    def narrowing(self) -> float:
        """The relative error that rounding a float32 to `type` adds."""
        return 0.0 if self.type is FLOAT32 else rounding_error(self.type)

    @property
    def step_narrowing(self) -> float:
        return self.narrowing * self.rounds_every_step

    def accumulator(self) -> ElementType:
        return TYPES["float16"] if self.precision.allows("half") else FLOAT32
