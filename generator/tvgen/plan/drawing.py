"""Draws cases whose axes are large together, as those of real layers are."""

from collections.abc import Sequence
from functools import cache, partial
from random import Random

from tvcore.model.types import TYPES
from tvgen.plan.choices import Choices, Row
from tvgen.plan.growing import Growth, Snap, drawn_row, grown_row
from tvgen.plan.windows import commonest, usual_windows
from tvgen.spec.model import ROW, Factor, OperatorSpec

# The widths of vectors, tiles and work groups.
ALIGNMENTS = (8, 16, 32, 64, 128)
# The types that most kernels are written for, and how much more often they are drawn.
_USUAL_TYPES = {"float32": 4, "float16": 3, "int8": 3, "bfloat16": 2, "int32": 2, "uint8": 2}
_USUAL_RANKS = 4


def aligned(multiple: int, step: int, size: int) -> int:
    """Return `step` past a multiple near `size`. A short axis takes a smaller multiple."""
    while multiple > size and multiple > 4:
        multiple //= 2
    return max(round(size / multiple), 1) * multiple + step


class Drawing:
    """Random rows of one spec. `axes` are its sizes, apart from a window's settings."""

    def __init__(self, choices: Choices) -> None:
        self.choices, spec = choices, choices.spec
        factors = (factor for factor in choices.factors if factor.name in choices.tables)
        self.axes = [f for f in factors if f.admits and f.name not in spec.space.settings]
        self.tiled = [factor.name for factor in self.axes if factor.tiled]
        self.windows = usual_windows(spec.space)
        self.small_windows = commonest(self.windows)
        self._ways = cache(self._ways_by_rank)

    @property
    def risk(self) -> int:
        """How many ways there are to write a kernel: 1 if elementwise, and most for products."""
        spec = self.choices.spec
        if not isinstance(spec, OperatorSpec) or not self.axes:
            return min(len(self.axes), 1)
        if len(self.tiled) <= 1 and (spec.reference.elementwise or spec.inplace):
            return 2 if spec.is_derived else 1
        return 10 if spec.work else 5 if spec.is_derived else 4

    def types(self) -> list[int]:
        """The rows of types, the most usual first, with one of each type before any second."""
        rows = reversed(range(len(self.choices.spec.rows)))  # Wide accumulators are listed last.
        ordered = sorted(rows, key=lambda index: (-self._weight(index), -self._width(index)))
        firsts = [self._first_type(index) for index in ordered]
        turns = {index: firsts[:at].count(firsts[at]) for at, index in enumerate(ordered)}
        return sorted(ordered, key=turns.__getitem__)

    def _type_names(self, index: int) -> list[str]:
        return [value for value in self.choices.spec.rows[index].values.values() if value in TYPES]

    def _first_type(self, index: int) -> str:
        return next(iter(self._type_names(index)), "")

    def _weight(self, index: int) -> int:
        return _USUAL_TYPES.get(self._first_type(index), 1)

    def _width(self, index: int) -> int:
        return sum(TYPES[name].bits for name in self._type_names(index))

    def any_type(self, rng: Random) -> int:
        rows = range(len(self.choices.spec.rows))
        return rng.choices(rows, list(map(self._weight, rows)))[0]

    def start(self, rng: Random, type: int, needed: Sequence[str], windows: Sequence[Row]) -> Row:
        """Choose all but the sizes, with one of `windows`, so that the `needed` axes exist."""
        wanted = rng.choice(windows) if windows else {}
        for name in needed:
            wanted = wanted | rng.choice(rng.choice(self._ways(name, type))) | {name: ALIGNMENTS[0]}
        return drawn_row(self.choices, rng, wanted | {ROW: type})

    def _ways_by_rank(self, name: str, type: int) -> list[list[Row]]:
        """The options under which an axis exists. Ranks that models seldom have count once."""
        ways = [way for ways in self.choices.tables[name].values() for way in ways]
        found: dict[int, dict[object, Row]] = {}
        for way in [way for way in ways if way.get(ROW, type) == type] or ways:
            options = {other: way[other] for other in way if not self._factor(other).admits}
            rank = min(options.get("rank", 0), _USUAL_RANKS + 1)
            found.setdefault(rank, {})[tuple(options.items())] = options
        return [list(ways.values()) for ways in found.values()]

    def _factor(self, name: str) -> Factor:
        return self.choices.spec.space.factors[name]

    def row(self, rng: Random, type: int, size: int, most_work: int) -> Row:
        """Any row whose largest tensor has about `size` elements."""
        settings = sorted(self.choices.spec.space.settings)
        unusual = {name: int(2 ** rng.uniform(0, 4.5)) for name in settings if rng.random() < 0.25}
        windows = rng.choice((self.small_windows, self.small_windows, self.windows, [unusual], ()))
        start = self.start(rng, type, self.tiled[-1:] * (rng.random() < 0.9), windows)
        axes = [factor for factor in self.axes if start[factor.name] is not None]
        rates = {factor.name: _rate(rng, factor) for factor in axes}
        snaps = self.snaps(rng)
        # Square images and matrices, and heads of one size, have kernels of their own.
        is_square = rng.random() < 0.2
        for at, factor in enumerate(axes):
            for other in axes[:at]:
                is_alike = (factor.most or factor.positions) and _kind(factor) == _kind(other)
                if (is_alike and rng.random() < 0.6) or (is_square and factor.tiled & other.tiled):
                    twin, model = sorted((factor.name, other.name), key=rates.__getitem__)
                    rates[twin], snaps[twin] = rates[model], snaps[model]
        growth = Growth({name: rate for name, rate in rates.items() if rate}, snaps)
        # A product with a vector.
        lone = {name: 1 for name in self.tiled if rates.get(name) == 0 and rng.random() < 0.7}
        return grown_row(self.choices, start | lone, growth, size, most_work)

    def snaps(self, rng: Random) -> dict[str, Snap]:
        """All tiled axes aligned; or all but one, which is just off; or each in its own way."""
        style, multiple = rng.random(), rng.choice(ALIGNMENTS)
        snaps: dict[str, Snap] = {}
        for factor in self.axes:
            own = partial(aligned, rng.choice(ALIGNMENTS), rng.choice((0, 0, 1, -1, 2, 4)))
            snaps[factor.name] = rng.choice((own, int))
            if style < 0.55 and factor.tiled:
                snaps[factor.name] = partial(aligned, multiple, 0)
        if style < 0.3 and self.tiled:
            step = rng.choice((1, -1, 3, 4, multiple // 2))
            snaps[rng.choice(self.tiled)] = partial(aligned, multiple, step)
        return snaps


def _kind(factor: Factor) -> tuple[object, ...]:
    return factor.most, factor.positions


def _rate(rng: Random, factor: Factor) -> float:
    """How fast an axis grows. Most tiled ones do, and some of the others."""
    if factor.tiled or factor.positions:
        return rng.uniform(0.35, 1) if rng.random() < 0.88 else 0
    is_likely = not factor.outer and "[" not in factor.name
    return rng.uniform(0.15, 0.9) if rng.random() < (0.5 if is_likely else 0.15) else 0
