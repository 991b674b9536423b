"""The cases around one: most differ from it in one variable, and some in several."""

from collections.abc import Iterator
from contextlib import suppress
from random import Random
from typing import Any

from tvcore.errors import UserError
from tvgen.experiments.points import Changes, Point
from tvgen.spec.model import ROW

# Sizes at and beside the widths of vectors and blocks, for an axis that is tiled and for others.
_TILED = (1, 2, 3, 4, 5, 6, 8, 9, 12, 16, 17, 24, 31, 32, 33, 48, 64, 65, 100, 128, 131, 256, 260)
_OTHERS = (1, 2, 3, 4, 5, 8, 17)
_MOST_LEVELS, _MIXES = 24, 40


def neighbours(point: Point) -> Iterator[tuple[Changes, Point]]:
    """Yield the changes and where they lead. Some of those points have no valid node."""
    rng = Random(f"{point.settings.seed}/{point.seed}/{point.params}")
    options = dict(_options(point, rng))
    singles = [{name: value} for name, values in options.items() for value in values]
    for changes in (*singles, *(_mix(point, options, rng) for _ in range(_MIXES))):
        with suppress(UserError):  # A spec need not allow for values that it does not list.
            yield changes, point.moved(changes)
    for pin in point.spec.fast_paths:
        if point.row[ROW] in pin.rows and pin.values.keys() <= point.params.keys():
            with suppress(UserError):
                yield pin.values, point.stating(point.params | pin.values)


def _options(point: Point, rng: Random) -> Iterator[tuple[str, list[Any]]]:
    """Yield each factor or stated size, with the other values to try."""
    factors, sizes = point.spec.space.factors, point.sizes
    scope = point.choices.scope(point.row)
    for name in [*factors, *(name for name in sizes if name not in factors)]:
        factor, old = factors.get(name), sizes.get(name, point.row.get(name))
        levels = list(factor.levels(scope)) if factor else []
        if name != ROW and len(levels) > _MOST_LEVELS:
            levels = [levels[0], *rng.sample(levels[1:], _MOST_LEVELS)]
        if name in sizes:
            is_tiled = not factor or factor.tiled
            levels = [*([] if is_tiled else levels), *_sizes(sizes[name], is_tiled)]
            levels = [size for size in levels if not factor or _admits(point, name, size)]
        if others := [level for level in dict.fromkeys(levels) if level != old]:
            yield name, others


def _admits(point: Point, name: str, size: int) -> bool:
    factor, scope = point.spec.space.factors[name], point.choices.scope(point.row)
    return size in factor.levels(scope) or bool(factor.admits and factor.admits(scope, size))


def _sizes(old: int, is_tiled: bool) -> list[int]:
    """The usual sizes, and those that keep or lose the old one's tail or its order of magnitude."""
    near = [old - 1, old + 1, old // 2, 2 * old]
    if is_tiled:
        near += [old + step for step in (2, 4, 8, 16, 32, 64)]
        near += [-(-old // unit) * unit for unit in (8, 64, 1 << old.bit_length())]
    return sorted(size for size in (*(_TILED if is_tiled else _OTHERS), *near) if size > 0)


def _mix(point: Point, options: dict[str, list[Any]], rng: Random) -> Changes:
    """Change a few variables, or about half. Sizes lean low, since they multiply."""
    share, sizes = rng.choice((2 / max(len(options), 1), 0.25, 0.5)), point.sizes
    return {
        name: values[int(len(values) * rng.random() ** (2 if name in sizes else 1))]
        for name, values in options.items()
        if rng.random() < share
    }
