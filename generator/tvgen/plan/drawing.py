"""Draws a case whose axes are large together, for the tiers and for `tvgen explore`."""

from functools import partial
from random import Random

from tvgen.plan.axes import ALIGNMENTS, Axes
from tvgen.plan.choices import Row
from tvgen.plan.growing import Growth, Snap, aligned, grown_row
from tvgen.spec.model import Factor

# The sizes for which libraries keep a kernel that streams the other operand.
FEW_ROWS = (1, 1, 1, 2, 3, 4, 4, 5, 8)


def random_row(axes: Axes, rng: Random, type: int, size: int, most_work: int) -> Row:
    """Any row whose largest tensor has about `size` elements."""
    settings = sorted(axes.choices.spec.space.settings)
    unusual = {name: int(2 ** rng.uniform(0, 4.5)) for name in settings if rng.random() < 0.3}
    windows = rng.choice((axes.small_windows, axes.small_windows, axes.windows, [unusual], ()))
    start = axes.start(rng, type, axes.tiled * (rng.random() < 0.9), windows)
    present = [factor for factor in axes.every if start[factor.name] is not None]
    rates = {factor.name: _rate(rng, factor) for factor in present}
    snaps = _snaps(axes, rng)
    # Square images and matrices, and heads of one size, have kernels of their own.
    is_square = rng.random() < 0.2
    for at, factor in enumerate(present):
        for other in present[:at]:
            is_alike = (factor.most or factor.positions) and _kind(factor) == _kind(other)
            if (is_alike and rng.random() < 0.6) or (is_square and factor.tiled and other.tiled):
                twin, model = sorted((factor.name, other.name), key=rates.__getitem__)
                rates[twin], snaps[twin] = rates[model], snaps[model]
    growth = Growth({name: rate for name, rate in rates.items() if rate}, snaps)
    few = {name: rng.choice(FEW_ROWS) for name in axes.tiled if rates.get(name) == 0}
    return grown_row(axes.choices, start | few, growth, size, most_work)


def _snaps(axes: Axes, rng: Random) -> dict[str, Snap]:
    """All tiled axes aligned; or all but one, which is just off; or each in its own way."""
    style, multiple = rng.random(), rng.choice(ALIGNMENTS)
    snaps: dict[str, Snap] = {}
    for factor in axes.every:
        own = partial(aligned, rng.choice(ALIGNMENTS), rng.choice((0, 0, 1, -1, 2, 4)))
        snaps[factor.name] = rng.choice((own, int))
        if style < 0.55 and factor.tiled:
            snaps[factor.name] = partial(aligned, multiple, 0)
    if style < 0.3 and axes.tiled:
        step = rng.choice((1, -1, 3, 4, multiple // 2))
        snaps[rng.choice(axes.tiled)] = partial(aligned, multiple, step)
    return snaps


def _kind(factor: Factor) -> tuple[object, ...]:
    return factor.most, factor.positions


def _rate(rng: Random, factor: Factor) -> float:
    """How fast an axis grows. Most tiled ones do, and some of the others."""
    if factor.tiled or factor.positions:
        return rng.uniform(0.35, 1) if rng.random() < 0.85 else 0
    is_likely = not factor.outer and "[" not in factor.name
    return rng.uniform(0.15, 0.9) if rng.random() < (0.5 if is_likely else 0.25) else 0
