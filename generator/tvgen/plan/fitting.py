"""Plans within what a user's kernels take.

Each case of the usual plan that a kernel turns away is replaced by the nearest one that it takes.
So a narrow kernel meets as many options, tails and large sizes as a general one.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from tvcore.errors import UserError
from tvcore.model.profiles import selects
from tvcore.userfiles.takes import Takes, chief, turned_away_by
from tvgen.bind.nodes import Binding
from tvgen.plan.choices import Settings
from tvgen.plan.nearest import Nearest, node_of
from tvgen.plan.planner import LARGE, Planned, in_order
from tvgen.spec.model import ROW, OperatorSpec, Spec

# A kernel that no usual case can be fitted to gets a few of any size that can be built.
_FEW, _UNUSUAL_SIZE = 8, 1 << 25


@dataclass(frozen=True)
class Fitted:
    cases: list[Planned]
    # For each obstacle, how many of the usual cases no kernel took because of it.
    turned_away: Counter[str]
    # For each of the user's own cases among those: its id, and why.
    dropped: tuple[str, ...] = ()


def fit(spec: Spec, settings: Settings, usual: list[Planned]) -> Fitted:
    """Keep the cases that a kernel takes or a profile requires, and add the fitted ones."""
    if not settings.takes or not isinstance(spec, OperatorSpec):
        return Fitted(usual, Counter())
    kernels = [kernel for kernel in settings.takes if spec.op in kernel.ops]
    if kernels and not kernels[0].is_narrow:
        return Fitted(usual, Counter())
    kept = {planned.id: planned for planned in usual if planned.invalid and kernels}
    turned_away: Counter[str] = Counter()
    obstacles: dict[str, list[str]] = {}
    for planned in usual:
        if _is_required(spec, settings, planned):
            kept[planned.id] = planned
        if kernels and not planned.invalid:
            obstacles[planned.id] = found = _obstacles(spec, settings, kernels, planned)
            if all(found):
                turned_away[turned_away_by(spec.op, chief(found))] += 1
            else:
                kept[planned.id] = planned
    valid = [planned for planned in usual if planned.id in obstacles]
    best_served = _best_served(valid)
    for index, kernel in enumerate(kernels if not spec.only_cases else ()):
        left = [planned for planned in valid if obstacles[planned.id][index]]
        typed = {p.row[ROW] for p in valid if obstacles[p.id][index] != "types"}
        nearest = Nearest(spec, settings, kernel)
        fitted = list(_replacements(nearest, left, sorted(typed), best_served))
        if not fitted and len(left) == len(valid):
            fitted = _last_resort(nearest, left, typed)
        for planned in fitted:
            # A stated case has the most data sets.
            if planned.id not in kept or (planned.stated and not kept[planned.id].stated):
                kept[planned.id] = planned
    dropped = _lost(valid, obstacles, kept) if spec.only_cases else ()
    return Fitted(in_order(kept.values()), turned_away, dropped)


def _lost(
    cases: Sequence[Planned], obstacles: dict[str, list[str]], kept: Collection[str]
) -> tuple[str, ...]:
    """The cases that the kernels take in none of their types and axes, each with the reason."""
    by_entry = defaultdict(list)
    for planned in cases:
        by_entry[id(planned.stated)].append(planned.id)
    lost = (ids for ids in by_entry.values() if not any(name in kept for name in ids))
    nearest = (min(ids, key=lambda name: chief(obstacles[name]) == "types") for ids in lost)
    return tuple(f"{name} (turned away by {chief(obstacles[name])})" for name in nearest)


def _obstacles(
    spec: OperatorSpec, settings: Settings, kernels: Sequence[Takes], planned: Planned
) -> list[str]:
    try:
        node = node_of(spec, settings, planned)
        return [kernel.obstacle(node) for kernel in kernels]
    except UserError:  # Keep the case. The checker then reports the mistake at the user's line.
        return [""] * len(kernels)


def _is_required(spec: OperatorSpec, settings: Settings, planned: Planned) -> bool:
    if not settings.required:
        return False
    if planned.invalid:
        return selects(settings.required, planned.invalid.profile)
    try:
        profile = Binding.of(spec, node_of(spec, settings, planned)).profile()
    except UserError:  # The build deals with it.
        return True
    return selects(settings.required, profile)


def _best_served(cases: Sequence[Planned]) -> int | None:
    """The row of types with the most large cases."""
    counts = Counter(planned.row[ROW] for planned in cases if planned.elements > LARGE)
    return max(counts, key=counts.__getitem__, default=None)


def _replacements(
    nearest: Nearest, left: Sequence[Planned], rows: Sequence[int], best_served: int | None
) -> Iterator[Planned]:
    """Large cases are planned for each type already, so only one other type hands its over."""
    for planned in left if rows else ():
        if planned.row[ROW] not in rows:
            if planned.elements > LARGE and planned.row[ROW] != best_served:
                continue
            planned = replace(planned, row=planned.row | {ROW: rows[planned.number % len(rows)]})
        if found := nearest.to(planned):
            yield found


def _last_resort(nearest: Nearest, left: Sequence[Planned], typed: set[int]) -> list[Planned]:
    """If nothing fits, a few cases stay as they are, so that the checker can say why."""
    typical = [planned for planned in left if planned.row[ROW] in typed] or left
    small = sorted(typical, key=lambda planned: planned.elements)[: len(typical) // 4 + 1]
    few = small[:: len(small) // _FEW + 1]
    found = [nearest.to(planned, _UNUSUAL_SIZE) for planned in few] if typed else []
    return [planned for planned in found if planned] or few
