"""Makes a planned case's node or graph, and knows how to find its accepted outputs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

from tvcore.model.case import Case, DataSet
from tvcore.model.expected import Expected
from tvcore.model.node import Node
from tvcore.model.types import Array
from tvcore.userfiles.expression import with_lists
from tvcore.userfiles.scope import Scope
from tvgen.bind.attributes import WrongAttribute, with_typed_attributes
from tvgen.bind.graphs import GraphBinding, bind_graph
from tvgen.bind.nodes import Binding, make_node
from tvgen.bounds.graphs import expect_graph
from tvgen.bounds.operators import expect
from tvgen.cases.precisions import with_precisions
from tvgen.plan.choices import Choices, Settings
from tvgen.plan.planner import Planned
from tvgen.plan.stated import check_overrides
from tvgen.spec.blame import blaming_user
from tvgen.spec.catalog import Catalog
from tvgen.spec.files import is_built_in
from tvgen.spec.model import GraphSpec, OperatorSpec, Spec
from tvgen.values import dot_sets

# A case of up to this many elements holds the bounds for each name of `--precision`, asked for or
# not, so that a report can say under which its failure would pass. Of the many in the larger tiers
# of a built-in spec, a share is enough.
_MOST_HINTED, _HINTED_SHARE = 2048, 4


@dataclass(frozen=True)
class Draft:
    """A case without its data sets, and what is needed to make them."""

    spec: Spec
    planned: Planned
    scope: Scope
    case: Case
    binding: Binding | None = None
    graph: GraphBinding | None = None

    def expect(self, inputs: Sequence[Array]) -> list[Expected]:
        return self.expect_under((), DataSet("", tuple(inputs), ()))

    def expect_under(self, freedoms: Collection[str], data: DataSet) -> list[Expected]:
        if self.binding:
            number = dot_sets.NAMES.get(data.name)
            if number is not None and any(recipe.name == data.name for recipe in self.spec.data):
                number = None
            return expect(self.binding.under(freedoms), data.inputs, number)
        assert self.graph and isinstance(self.spec, GraphSpec)
        return expect_graph(self.spec, self.graph.under(freedoms), data.inputs)

    def with_data(self, data: Sequence[DataSet], settings: Settings) -> Case:
        """The case with data sets whose outputs came from `expect`."""
        subject = self.binding or self.graph
        freedoms = tuple(sorted(subject.freedoms)) if subject else ()
        on_request = self.planned.on_request
        case = replace(self.case, data=tuple(data), freedoms=freedoms, on_request=on_request)
        is_sampled = settings.tier != "smoke" and is_built_in(self.spec.place.path)
        is_hinted = settings.hints and self.planned.elements <= _MOST_HINTED
        is_hinted &= not is_sampled or self.planned.number % _HINTED_SHARE == 0
        return with_precisions(case, settings.precisions, is_hinted, self.expect_under)


def draft(spec: Spec, planned: Planned, settings: Settings, catalog: Catalog) -> Draft | None:
    """None for a tentative case that breaks a rule."""
    with blaming_user(spec.sources, planned.stated):
        drafted = _draft(spec, planned, settings, catalog)
        if drafted and (pin := planned.stated):
            choices = Choices(spec, settings, planned.given)
            check_overrides(choices, pin, planned.row, partial(_make, spec, catalog))
    return drafted


def _make(spec: Spec, catalog: Catalog, scope: Scope) -> object:
    if isinstance(spec, GraphSpec):
        return bind_graph(spec, scope, catalog)
    assert isinstance(spec, OperatorSpec)
    return make_node(spec, scope)


def _draft(spec: Spec, planned: Planned, settings: Settings, catalog: Catalog) -> Draft | None:
    scope = planned.scope(spec, settings)
    params = {name: with_lists(value) for name, value in planned.params.items()}
    if isinstance(spec, GraphSpec):
        graph_binding = bind_graph(spec, scope, catalog)
        case = Case(
            planned.id, graph_binding.graph, params, graph_binding.profile, calls=spec.calls
        )
        return Draft(spec, planned, scope, case, graph=graph_binding)
    assert isinstance(spec, OperatorSpec)
    if invalid := planned.invalid:
        case = Case(planned.id, invalid.node, params, invalid.profile, rule=invalid.rule)
        return Draft(spec, planned, scope, case)
    try:
        binding = with_typed_attributes(Binding.of(spec, make_node(spec, scope)))
    except WrongAttribute as error:
        if planned.tentative:
            return None
        stated = planned.stated.places if planned.stated else {}
        stated.get(error.name, spec.space.variables[error.name].place).fail(str(error))
    if rule := next(binding.broken_rules(), None):
        if planned.tentative:
            return None
        place = planned.stated.place if planned.stated else spec.rules.get(rule, spec).place
        place.fail(
            f'the case {planned.id} breaks the rule "{rule}" ({spec.rule_text(rule)}); '
            "choose or derive its values so that the rule holds"
        )
    inplace = _inplace(spec, binding.node)
    case = Case(planned.id, binding.node, params, binding.profile(), inplace=inplace)
    return Draft(spec, planned, scope, case, binding)


def _inplace(spec: OperatorSpec, node: Node) -> tuple[int, ...]:
    return tuple(
        place
        for place, each in enumerate(node.inputs)
        if each.name in spec.inplace
        and (each.shape, each.type) == (node.outputs[0].shape, node.outputs[0].type)
    )
