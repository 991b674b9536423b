"""Numbered random cases, of every size up to a limit."""

import math
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from random import Random

from tvgen.build.job import Job
from tvgen.plan.axes import PRODUCT, Axes
from tvgen.plan.choices import Choices, Settings
from tvgen.plan.drawing import random_row
from tvgen.plan.ids import case_id, parameters
from tvgen.plan.planner import Planned
from tvgen.spec.model import Spec

# An operator's or a graph's name, and the label of a row of its types.
Kind = tuple[str, str]

# Below this power of two, a case's time hardly depends on its size.
_KNEE = 15
# Below this one, the tiers have tried most that there is.
_TINY = 8
_WORK_AN_ELEMENT = 64
_LEAST_WORK = 1 << 24
_DATA_SETS = 3


@cache
def _axes(spec: Spec, settings: Settings) -> Axes:
    return Axes(Choices(spec, settings))


class Draws:
    """A case follows from the seed, its number and the specs alone."""

    def __init__(self, job: Job, most_elements: int) -> None:
        self._settings, self._most = replace(job.settings, tier="standard"), most_elements
        self._specs = [spec for spec in job.specs if not spec.only_cases]
        # Each magnitude gets about the same time.
        self._powers = range(1, max(int(math.log2(most_elements)), 2))
        self._shares = [
            1 / (1 + 2 ** (power - _KNEE)) / (4 if power < _TINY else 1) for power in self._powers
        ]

    def case(self, number: int, declined: Collection[Kind] = ()) -> tuple[Spec, Planned] | None:
        """The spec, with some of its data sets chosen, and the plan. None if it is too large."""
        rng = Random(f"{self._settings.seed}/{number}")
        while True:
            spec = rng.choice(self._specs)
            axes = _axes(spec, self._settings)
            if rng.uniform(0, PRODUCT) < max(axes.risk, 0.2):
                break
        type = axes.any_type(rng)
        if (spec.name, spec.rows[type].label) in declined:
            return None
        size = int(2 ** (rng.choices(self._powers, self._shares)[0] + rng.random()))
        row = random_row(axes, rng, type, size, max(_WORK_AN_ELEMENT * size, _LEAST_WORK))
        if (elements := axes.choices.elements(row)) > self._most:
            return None
        scope = axes.choices.scope(row)
        params = parameters(spec, scope, {})
        data = (*spec.data[:1], *rng.sample(spec.data[1:], len(spec.data[1:])))
        planned = Planned(case_id(spec, scope, params), params, row, {}, elements, tentative=True)
        return replace(spec, data=data, data_per_case=_DATA_SETS), planned
