"""A case as a choice of its spec's variables, which can be changed one by one."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from tvcore.errors import UserError
from tvcore.model.case import Case
from tvcore.model.node import Graph, Node
from tvgen.cases.drafts import Draft, draft
from tvgen.plan.choices import Choices, Row, Settings
from tvgen.plan.growing import nearest_row
from tvgen.plan.ids import case_id, parameters
from tvgen.plan.planner import Planned
from tvgen.spec.broadcast import FULL, pattern_factor
from tvgen.spec.catalog import Catalog
from tvgen.spec.model import ROW, Factor, Spec

# New levels for some factors, or new values for some stated variables.
Changes = Mapping[str, Any]


@dataclass(frozen=True)
class Point:
    """`given` holds the stated values that no choice of levels gives.

    All points that come from one case draw their constants and data as it does, by its id `seed`.
    """

    spec: Spec
    settings: Settings
    catalog: Catalog
    seed: str
    row: Row
    given: dict[str, Any]

    @cached_property
    def choices(self) -> Choices:
        return Choices(self.spec, self.settings, self.given | _implied(self.spec, self.given))

    @cached_property
    def params(self) -> dict[str, Any]:
        return parameters(self.spec, self.choices.scope(self.row), self.given)

    @cached_property
    def draft(self) -> Draft | None:
        """None if the node breaks a rule."""
        choices, row = self.choices, self.row
        elements = choices.elements(row)
        planned = Planned(self.seed, self.params, row, choices.given, elements, tentative=True)
        if not (drafted := draft(self.spec, planned, self.settings, self.catalog)):
            return None
        id = case_id(self.spec, choices.scope(row), self.params)
        return replace(drafted, case=replace(drafted.case, id=id))

    @property
    def sizes(self) -> dict[str, int]:
        """The whole numbers that may take values which the spec does not list."""
        factors = self.spec.space.factors
        free = {name: level for name, level in self.row.items() if factors[name].admits}
        stated = {n: v for n, v in self.given.items() if n not in factors or factors[n].admits}
        return {name: value for name, value in (free | stated).items() if type(value) is int}

    def moved(self, changes: Changes) -> "Point":
        """Other variables change only if they must. A stated one that is changed is set free."""
        factors = self.spec.space.factors
        freed = {factors[name].variable for name in changes if name in factors}
        given = {name: changes.get(name, old) for name, old in self.given.items()}
        wanted = _levels(self.spec, self.row[ROW], self.params) if freed & given.keys() else {}
        moved = replace(self, given={n: v for n, v in given.items() if n not in freed})
        return moved._settled(wanted | self.row | dict(changes))

    def stating(self, values: dict[str, Any]) -> "Point":
        """The point with these values, of which as few as possible stay stated."""
        wanted = _levels(self.spec, self.row[ROW], values)
        point = replace(self, given=values)._settled(wanted)
        # Shapes that are broadcast against each other can only be stated together.
        shapes = self.spec.space.shapes.keys() & values.keys()
        for freed in (shapes, *({name} for name in values if name not in shapes)):
            given = {name: value for name, value in point.given.items() if name not in freed}
            with suppress(UserError):
                freer = replace(point, given=given)._settled(wanted)
                scope = freer.choices.scope(freer.row)
                if all(_is_same(scope[name], value) for name, value in values.items()):
                    point = freer
        return point

    def _settled(self, wanted: Row) -> "Point":
        def otherwise(factor: Factor, levels: tuple[Any, ...]) -> Any:
            if not factor.admits:
                return levels[0]
            # A new axis of 1 would change nothing.
            old = wanted.get(factor.name)
            return min(levels, key=lambda level: abs(level - (2 if old is None else old)))

        try:
            return replace(self, row=nearest_row(self.choices, wanted, otherwise))
        except ValueError as error:
            raise UserError(str(error)) from None


def point_of(case: Case, spec: Spec, settings: Settings, catalog: Catalog) -> Point | None:
    """The point that gives a stored case's node, if this spec has one."""
    values = {name: _with_tuples(value) for name, value in case.params.items()}
    if not values.keys() <= spec.space.variables.keys():
        return None
    for index, types in enumerate(spec.rows):
        if f"/{types.label}/" in f"{case.id}/":
            with suppress(UserError):
                point = Point(spec, settings, catalog, case.id, {ROW: index}, {}).stating(values)
                if point.draft and _operands(point.draft.case) == _operands(case):
                    return point
    return None


def _operands(case: Case) -> list[str]:
    """Types and shapes. A large case's constants repeat, and so differ from those drawn here."""
    return list(map(str, case.subject.inputs + case.subject.outputs))


def outline(subject: Node | Graph) -> str:
    """Text that is equal for equal nodes."""
    operands = [
        (operand.type, operand.shape, operand.value is not None and operand.value.tobytes())
        for operand in subject.inputs + subject.outputs
    ]
    if isinstance(subject, Graph):
        return repr((operands, list(map(outline, subject.nodes()))))
    attrs = sorted(item for item in subject.attrs.items() if not isinstance(item[1], Graph))
    return repr((operands, attrs))


def _implied(spec: Spec, values: dict[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for imply in spec.space.implied:
        found |= imply(values | found)
    return found


def _levels(spec: Spec, types: int, params: dict[str, Any]) -> Row:
    """The level that each factor has in a case with these parameters."""
    space, values = spec.space, params | _implied(spec, params)
    row: Row = {name: values[name] for name in space.factors if name in values} | {ROW: types}
    for name in space.lengths.keys() & values.keys():
        row |= {f"{name}[{index}]": level for index, level in enumerate(values[name])}
    shapes = [name for name in space.shapes if name in values]
    for name in [name for name in shapes if f"{name}#0" in space.factors]:
        # With each factor's name as its level, the shape says which axis each stands for.
        roles = {role: role for role in space.factors if role.startswith(f"{name}#")}
        others = {other: value for other, value in values.items() if other != name}
        axes = Choices(spec, Settings(), others).scope(row | roles)[name]
        row |= dict(zip(axes, values[name], strict=False))
    operands = [values[name] for name in shapes if f"{name}#0" not in space.factors]
    for back, size in enumerate(reversed(values[FULL]) if operands else ()):
        cut = (shape[-1 - back] != size for shape in operands)
        row[pattern_factor(back)] = sum(is_cut << bit for bit, is_cut in enumerate(cut))
    return row


def _is_same(first: Any, second: Any) -> bool:
    """Unlike `==`, this tells 1 from 1.0, and takes arrays and NaN."""
    return repr(first) == repr(second)


def _with_tuples(value: Any) -> Any:
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
