"""A spec's axes and types by their roles, from which cases like real layers are put together."""

from collections.abc import Sequence
from functools import cache
from itertools import cycle
from random import Random

from tvcore.model.types import TYPES
from tvgen.plan.choices import Choices, Row
from tvgen.plan.growing import drawn_row
from tvgen.plan.windows import commonest, usual_windows
from tvgen.spec.model import ROW, OperatorSpec

# The widths of vectors, tiles and work groups.
ALIGNMENTS = (8, 16, 32, 64, 128)
# The types that most kernels are written for, and how much more often they are drawn.
_USUAL_TYPES = {"float32": 4, "float16": 3, "int8": 3, "bfloat16": 2, "int32": 2, "uint8": 2}
_MOST_USUAL = 4
_USUAL_RANKS = 4
# How many ways there are to write a kernel, in proportion.
ELEMENTWISE, MOVING, FUSED, PRODUCT = 1, 4, 5, 10


class Axes:
    """`every` size but a window's settings; among them the `tiled` ones and a window's `positions`.

    `plain` are batches, rows and the like, and `counts` those of them that have a limit.
    """

    def __init__(self, choices: Choices) -> None:
        self.choices, space = choices, choices.spec.space
        factors = (factor for factor in choices.factors if factor.name in choices.tables)
        self.every = [f for f in factors if f.admits and f.name not in space.settings]
        self.tiled = [factor.name for factor in self.every if factor.tiled]
        self.positions = [factor.name for factor in self.every if factor.positions]
        self.plain = [f for f in self.every if not (f.tiled or f.outer or "[" in f.name)]
        self.counts = {factor.name: factor.most for factor in self.plain if factor.most}
        self.windows = usual_windows(space)
        self.small_windows = commonest(self.windows)
        self.types = sorted(range(len(choices.spec.rows)), key=lambda row: -self._weight(row))
        alike: dict[str, list[int]] = {}
        for index in self.types:
            alike.setdefault(self._first_type(index), []).append(index)
        usual = list(alike.values())[: None if choices.settings.tier == "full" else _MOST_USUAL]
        # The first row of each usual type.
        self.main_types = [first for first, *_ in usual]
        self._turns = [
            cycle([row for other in others or [first] for row in (first, other)])
            for first, *others in usual
        ]
        self._ways = cache(self._ways_by_rank)

    @property
    def risk(self) -> int:
        spec = self.choices.spec
        if not isinstance(spec, OperatorSpec) or not self.every:
            return ELEMENTWISE if self.every else 0
        # The values of a constant or of a shape operator's input take no kernel.
        if all(each.value for each in spec.inputs) or {o.type for o in spec.outputs} <= {"shape"}:
            return 0
        is_map = len(self.tiled) <= 1 and spec.inplace and not spec.is_derived
        if is_map or spec.reference.elementwise:
            return ELEMENTWISE
        return PRODUCT if spec.work else FUSED if spec.is_derived else MOVING

    def usual_types(self) -> list[int]:
        """A row for each usual type: its first and its others by turns, from call to call."""
        return [next(rows) for rows in self._turns]

    def _first_type(self, index: int) -> str:
        values = self.choices.spec.rows[index].values.values()
        return next((value for value in values if value in TYPES), "")

    def _weight(self, index: int) -> int:
        return _USUAL_TYPES.get(self._first_type(index), 1)

    def any_type(self, rng: Random) -> int:
        return rng.choices(self.types, list(map(self._weight, self.types)))[0]

    def start(
        self, rng: Random, type: int, needed: Sequence[str], settings: Sequence[Row] = ()
    ) -> Row:
        """Choose all but the sizes, with one of the `settings`, so that the `needed` axes exist."""
        wanted = rng.choice(settings) if settings else {}
        for name in reversed(needed):  # A shape's later axes bring the earlier ones with them.
            ranks = self._ways(name, type)
            ways = ranks.get(wanted.get("rank", -1)) or rng.choice(list(ranks.values()))
            wanted = rng.choice(ways) | wanted | {name: ALIGNMENTS[0]}
        return drawn_row(self.choices, rng, wanted | {ROW: type})

    def _ways_by_rank(self, name: str, type: int) -> dict[int, list[Row]]:
        """The options under which an axis exists. Ranks that models seldom have count as one."""
        ways = [way for ways in self.choices.tables[name].values() for way in ways]
        factors = self.choices.spec.space.factors
        found: dict[int, dict[object, Row]] = {}
        sizes = {name for name, factor in factors.items() if factor.admits}
        for way in [way for way in ways if way.get(ROW, type) == type] or ways:
            options = {other: level for other, level in way.items() if other not in sizes}
            rank = min(options.get("rank", 0), _USUAL_RANKS + 1)
            found.setdefault(rank, {})[tuple(options.items())] = options
        return {rank: list(ways.values()) for rank, ways in found.items()}
