"""A spec once it has been read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from tvcore.model.case import GRAPH
from tvcore.model.profiles import Profile
from tvcore.model.types import TYPES, Shape, element_type
from tvcore.userfiles.document import Place
from tvcore.userfiles.expression import Expression
from tvcore.userfiles.scope import Scope, Variable
from tvref.registry import Reference

# Names that the planner provides: the chosen type row, and the two built-in lists of sizes.
ROW = "types"
TAILS = "tails"
SMALL = "small"
# In a list, each element's index.
INDEX = "i"
# What the user pinned in a case, as a mapping.
GIVEN = "given values"

# An element type, the name of one in the rows of types, or an enum's values.
AttributeType = str | tuple[str, ...]
# All the values that a variable lists, whatever its `when` and `where` leave of them.
Offered = Callable[[Scope], tuple[Any, ...]]

MOST_CASES = 100_000
# TOSA's level 8K stops just short of this.
MOST_TENSOR_BYTES = 1 << 31


def check_size(place: Place, type: str, elements: int) -> None:
    if (size := elements * TYPES[type].dtype.itemsize) > MOST_TENSOR_BYTES:
        place.fail(
            f"a tensor here has {size:,} bytes, and the limit is {MOST_TENSOR_BYTES >> 30} GiB; "
            "make its sizes smaller"
        )


def shape_rule(operand: str) -> str:
    """The name of the rule that an operand has the shape it is declared with."""
    return f"{operand}_shape"


@dataclass(frozen=True)
class TypeRow:
    label: str
    values: dict[str, Any]
    profile: Profile


@dataclass(frozen=True)
class Factor:
    """One choice of the planner: a variable, or one element of a list.

    `levels` gives the values to choose from, which may depend on other choices; it gives none
    where the factor does not apply (an axis beyond the rank).
    """

    name: str
    variable: str
    place: Place
    levels: Callable[[Scope], tuple[Any, ...]]
    # For a size or a count: whether it may take a value beyond its levels, and how far.
    admits: Callable[[Scope, int], bool] | None = None
    most: int | None = None
    # Whether it is an axis that kernels tile, and whether it is one of the outer axes of a shape.
    tiled: bool = False
    outer: bool = False
    # A size that must be above 1 for this one to matter: a stride needs a second output.
    companion: str | None = None
    # Whether each level but the first cuts some operand's axis down to 1.
    shrinks: bool = False
    # Whether it counts a window's positions along an axis.
    positions: bool = False


@dataclass
class Space:
    """All that a spec's cases are chosen from."""

    factors: dict[str, Factor] = field(default_factory=dict)
    variables: dict[str, Variable] = field(default_factory=dict)
    # The variables in a case's id, each with the condition under which it varies at all.
    shown: dict[str, Expression | None] = field(default_factory=dict)
    # The variables that are shapes, each with the function that gives its rank.
    shapes: dict[str, Callable[[Scope], int]] = field(default_factory=dict)
    # Each adds to pinned values those that follow from them, as the rank from a shape.
    implied: list[Callable[[dict[str, Any]], dict[str, Any]]] = field(default_factory=list)
    # For a variable that takes only some kinds of value: what a pinned one stands for.
    readers: dict[str, Callable[[Any], Any]] = field(default_factory=dict)
    # What each variable of `vary` lists; for a list, what its element `i` does.
    offered: dict[str, Offered] = field(default_factory=dict)
    # What a built-in spec listed for each variable that the user varies anew.
    inherited: dict[str, Offered] = field(default_factory=dict)
    # The variables that are lists, each with the function that gives its length.
    lengths: dict[str, Callable[[Scope], int]] = field(default_factory=dict)
    derived: set[str] = field(default_factory=set)
    # The factors that are a window's kernel, stride, dilation and padding.
    settings: set[str] = field(default_factory=set)
    # How many broadcast patterns an axis can have; 0 without broadcasting.
    broadcast_patterns: int = 0


@dataclass(frozen=True)
class OperandSpec:
    """`T[N, *rest]`, then `= value` for a constant, `for name in list` or `if condition`."""

    name: str
    place: Place
    text: str
    type: str
    shape: Expression
    # The name of each axis that is a bare name, `*name` for several axes, else None.
    axes: tuple[str | None, ...]
    scalar: bool = False
    value: Expression | None = None
    loop: tuple[str, str] | None = None
    # For an optional operand, when it is there.
    condition: Expression | None = None

    @cached_property
    def stars(self) -> list[int]:
        """The places of the entries that stand for several axes."""
        return [place for place, axis in enumerate(self.axes) if axis and axis.startswith("*")]

    @cached_property
    def named_axes(self) -> list[tuple[int, str]]:
        """The place and the name of each entry that has one."""
        names = [axis and axis.lstrip("*") for axis in self.axes]
        return [(place, name) for place, name in enumerate(names) if name]

    def type_name(self, scope: Scope) -> str:
        try:
            return self.type if self.type in TYPES else element_type(scope[self.type]).name
        except ValueError as error:
            self.place.fail(str(error))

    def shapes(self, scope: Scope) -> list[Shape]:
        """One shape, one for each element of a list operand, or none if it is absent."""
        if self.condition and not self.condition.holds(scope):
            return []
        if not self.loop:
            return [self._checked(self.shape(scope))]
        name, source = self.loop
        if not isinstance(values := scope[source], tuple):
            self.place.fail(f'"{source}" is {values!r}; a list is needed here')
        shapes = [self.shape(Scope({name: value}, outer=scope)) for value in values]
        return list(map(self._checked, shapes))

    def _checked(self, shape: tuple[Any, ...]) -> Shape:
        least = 0 if self.type == "shape" else 1
        for size in shape:
            if not isinstance(size, int) or size < least:
                self.place.fail(
                    f'"{self.name}" comes out as {list(shape)}; '
                    f"make each size a whole number of at least {least}"
                )
        return tuple(map(int, shape))


@dataclass(frozen=True)
class Limit:
    """The range of an input's finite values, and a last adjustment."""

    span: tuple[Expression, Expression] | None
    then: Expression | None
    when: Expression | None


@dataclass(frozen=True)
class Recipe:
    """A data set: an expression for some inputs, and a pattern for the others."""

    name: str
    default: str
    inputs: dict[str, Expression]
    when: Expression | None
    # The inputs that take a pattern other than `default`.
    patterns: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class DotProduct:
    length: Expression
    accumulator: Expression
    local_bound: Expression | None
    # For each operand: whether it is input, weight or bias, and each element's place in its sum.
    operands: dict[str, tuple[int, Expression | None]]


@dataclass(frozen=True)
class Accuracy:
    """One of `ulp`, `bound`, `dot_product`, `is_derived` and `is_returned`; none means exact."""

    place: Place
    when: Expression | None = None
    ulp: tuple[float, float] | None = None
    bound: Expression | None = None
    dot_product: DotProduct | None = None
    let: dict[str, Expression] = field(default_factory=dict)
    exact_at_specials: bool = False
    # The same with 0 for each `inf` by which the bound says that anything goes.
    without_inf: "Accuracy | None" = None
    # Whether the bound follows from the reference's formula, or the reference returns it.
    is_derived: bool = False
    is_returned: bool = False
    # The name of `--precision` without which this entry is passed over.
    precision: str | None = None
    may_flush: bool = True
    # For an output of indices, the input in whose last axis they may pick any equal value.
    ties: dict[str, str] = field(default_factory=dict)

    @cached_property
    def is_exact(self) -> bool:
        return not (
            self.ulp or self.bound or self.dot_product or self.is_derived or self.is_returned
        )


@dataclass(frozen=True)
class StepSpec:
    place: Place
    op: str
    inputs: tuple[str, ...]
    attrs: dict[str, Expression]
    outputs: tuple[OperandSpec, ...]


@dataclass(frozen=True)
class GraphBody:
    name: str
    inputs: tuple[OperandSpec, ...]
    steps: tuple[StepSpec, ...]
    outputs: tuple[str, ...]


@dataclass(frozen=True)
class Pin:
    """Values that a spec fixes for some variables, those they imply, and the type rows meant."""

    place: Place
    rows: tuple[int, ...]
    values: dict[str, Any]
    implied: dict[str, Any]
    # Where each of the values stands.
    places: dict[str, Place]


@dataclass(frozen=True, eq=False)
class Spec:
    """What operators and graphs have in common: how their cases and data sets are chosen."""

    name: str
    place: Place
    # This file and all that it extends.
    sources: tuple[Path, ...]
    summary: str
    rows: tuple[TypeRow, ...]
    space: Space
    inputs: tuple[OperandSpec, ...]
    limits: dict[str, tuple[Limit, ...]]
    data: tuple[Recipe, ...]
    # How many of them a case gets, unless it is explicit.
    data_per_case: int
    cover: tuple[tuple[Expression, ...], ...]
    cases: tuple[Pin, ...]
    fast_paths: tuple[Pin, ...]
    # A spec that only adds `cases` to another has no other cases.
    only_cases: bool
    # The steps that a data set takes, if the spec says so.
    work: Expression | None
    # The seed of its values, whatever the build's is.
    seed: int | None

    @property
    def op(self) -> str:
        return self.name

    @property
    def operands(self) -> tuple[OperandSpec, ...]:
        return self.inputs


@dataclass(frozen=True, eq=False)
class OperatorSpec(Spec):
    outputs: tuple[OperandSpec, ...]
    attrs: tuple[str, ...]
    attribute_types: dict[str, AttributeType]
    rules: dict[str, Expression]
    needs: dict[str, Expression]
    accuracy: tuple[Accuracy, ...]
    monotonic: bool
    inplace: tuple[str, ...]
    reference: Reference

    @property
    def operands(self) -> tuple[OperandSpec, ...]:
        return self.inputs + self.outputs

    @cached_property
    def is_derived(self) -> bool:
        return any(accuracy.is_derived for accuracy in self.accuracy)

    @cached_property
    def is_returned(self) -> bool:
        return any(accuracy.is_returned for accuracy in self.accuracy)

    def rule_text(self, name: str) -> str:
        if name in self.rules:
            return self.rules[name].text
        operand = next(each for each in self.operands if shape_rule(each.name) == name)
        return f"{operand.name} is {operand.text.partition(' = ')[0]}"


@dataclass(frozen=True, eq=False)
class GraphSpec(Spec):
    """A spec whose cases are graphs of operators."""

    main: GraphBody
    graphs: dict[str, GraphBody]
    calls: int

    @property
    def op(self) -> str:
        return GRAPH

    @property
    def step_ops(self) -> list[str]:
        return [step.op for graph in (self.main, *self.graphs.values()) for step in graph.steps]
