"""Makes a planned case's graph, and checks each step against its operator's spec."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tvcore.errors import unknown
from tvcore.model.interpreter import ENUM_TYPES, STRUCTURAL
from tvcore.model.node import Graph, Node, Operand, Step
from tvcore.model.profiles import Profile, both
from tvcore.userfiles.expression import with_lists
from tvcore.userfiles.scope import Scope
from tvgen.bind.attributes import WrongAttribute, with_typed_attributes
from tvgen.bind.nodes import Binding, Mismatch, make_operands
from tvgen.spec.catalog import Catalog
from tvgen.spec.model import (
    ROW,
    GraphBody,
    GraphSpec,
    OperandSpec,
    OperatorSpec,
    StepSpec,
    check_size,
)
from tvref.registry import references
from tvref.undefined import Undefined

# For each structural operator: the names of its inputs (the last may repeat), attributes, output.
_SIGNATURES = {
    "cond_if": (("condition", "input_list"), ("then_graph", "else_graph"), "output_list"),
    "while_loop": (("input_list",), ("cond_graph", "body_graph"), "output_list"),
    "variable": ((), ("name", "var_shape", "type", "initial_value"), ""),
    "variable_write": (("input1",), ("name",), ""),
    "variable_read": ((), ("name",), "output1"),
}


@dataclass
class GraphBinding:
    """A graph, the spec that each of its nodes answers to, and the profile that it needs."""

    graph: Graph
    bindings: dict[Node, Binding]
    profile: Profile

    def under(self, freedoms: Collection[str]) -> "GraphBinding":
        bindings = {node: binding.under(freedoms) for node, binding in self.bindings.items()}
        return replace(self, bindings=bindings)

    @property
    def freedoms(self) -> set[str]:
        return {freedom for binding in self.bindings.values() for freedom in binding.freedoms}


def bind_graph(spec: GraphSpec, scope: Scope, catalog: Catalog) -> GraphBinding:
    maker = _Maker(scope.within(), catalog, spec.rows[scope[ROW]].profile)
    for name, nested in spec.graphs.items():
        maker.scope.set(name, maker.graph(nested))
    graph = maker.graph(spec.main)
    maker.check_variables(graph, spec)
    return GraphBinding(graph, maker.bindings, maker.profile)


@dataclass
class _Maker:
    scope: Scope
    catalog: Catalog
    profile: Profile
    bindings: dict[Node, Binding] = field(default_factory=dict)

    def graph(self, spec: GraphBody) -> Graph:
        inputs = make_operands(spec.inputs, self.scope)
        tensors = {each.name: each for each in inputs}
        steps = []
        for step in spec.steps:
            operands = [tensors[name] for name in step.inputs]
            outputs = make_operands(step.outputs, self.scope)
            for each in outputs:
                check_size(step.place, each.type, math.prod(each.shape))
            attrs = {name: with_lists(value(self.scope)) for name, value in step.attrs.items()}
            make = _structural if step.op in STRUCTURAL else self._node
            try:
                node = make(step, attrs, operands, list(outputs))
                outputs = self._with_shape_values(node, operands, outputs)
            except WrongAttribute as error:
                step.attrs[error.name].place.fail(str(error))
            except (Mismatch, Undefined) as error:
                step.place.fail(f"{error}; correct this step")
            tensors |= {each.name: each for each in outputs}
            steps.append(Step(node, step.inputs, tuple(each.name for each in outputs)))
        results = tuple(replace(tensors[name], value=None) for name in spec.outputs)
        return Graph(spec.name, inputs, tuple(steps), results)

    def _with_shape_values(
        self, node: Node, inputs: list[Operand], outputs: tuple[Operand, ...]
    ) -> tuple[Operand, ...]:
        """Work out shape values now, as a compiler does, for the nodes that take them."""
        known = all(each.value is not None for each in inputs if each.type == "shape")
        if node not in self.bindings or not known or any(each.type != "shape" for each in outputs):
            return outputs
        arrays = [np.zeros(o.shape, o.dtype) if o.value is None else o.value for o in inputs]
        values = self.bindings[node].spec.reference(node, arrays)
        return tuple(
            replace(o, value=v.astype(o.dtype)) for o, v in zip(outputs, values, strict=False)
        )

    def _node(
        self, step: StepSpec, attrs: dict[str, Any], inputs: list[Operand], outputs: list[Operand]
    ) -> Node:
        problem: Mismatch | None = None
        for spec in self.catalog.definitions(step.op):
            try:
                binding = _bind(spec, attrs, inputs, outputs)
                self.profile = both(self.profile, binding.profile())
            except Mismatch as error:
                problem = error
                continue
            if rule := next(binding.broken_rules(), None):
                raise Mismatch(f'{step.op} breaks its rule "{rule}" ({spec.rule_text(rule)})')
            self.bindings[binding.node] = binding
            return binding.node
        raise problem or Mismatch(unknown("operator", step.op, [*references(), *STRUCTURAL]))

    def check_variables(self, graph: Graph, spec: GraphSpec) -> None:
        declared: dict[str, str] = {}
        for node in graph.nodes():
            name = node.attrs.get("name")
            if node.op == "variable":
                shape, type = tuple(node.attrs["var_shape"]), ENUM_TYPES[node.attrs["type"]]
                declared[node.attrs["name"]] = str(Operand("", shape, type))
            elif node.op in ("variable_read", "variable_write"):
                found = str((node.inputs + node.outputs)[0])
                if declared.get(str(name)) != found:
                    spec.place.fail(f'{node.op} needs a variable "{name}" of {found}; declare it')


def _check_attrs(op: str, attrs: dict[str, Any], wanted: tuple[str, ...]) -> dict[str, Any]:
    for name in attrs.keys() - wanted:
        raise Mismatch(unknown(f"attribute of {op}", name, wanted))
    if missing := [name for name in wanted if name not in attrs]:
        raise Mismatch(f"{op} needs {', '.join(missing)} too")
    return {name: attrs[name] for name in wanted}


def _named(specs: tuple[OperandSpec, ...], operands: list[Operand]) -> tuple[Operand, ...]:
    """Give tensors the names of the operands that they are; a list takes all that are spare."""
    if specs and specs[-1].condition and len(operands) < len(specs):
        specs = specs[:-1]
    spare = len(operands) - len(specs)
    names = [each for each in specs for _ in range(1 + spare if each.loop else 1)]
    if len(names) != len(operands):
        raise Mismatch(f"expected {', '.join(each.name for each in specs) or 'no tensor'}")
    for spec, operand in zip(names, operands, strict=True):
        if spec.value and operand.value is None:
            raise Mismatch(f'"{operand.name}" must be a constant, as "{spec.name}" is')
    return tuple(
        Operand(spec.name, each.shape, each.type, each.value if spec.value else None)
        for spec, each in zip(names, operands, strict=True)
    )


def _bind(
    spec: OperatorSpec, attrs: dict[str, Any], inputs: list[Operand], outputs: list[Operand]
) -> Binding:
    operands = _named(spec.inputs, inputs), _named(spec.outputs, outputs)
    node = Node(spec.op, _check_attrs(spec.op, attrs, spec.attrs), *operands)
    return with_typed_attributes(Binding.of(spec, node))


def _structural(
    step: StepSpec, attrs: dict[str, Any], inputs: list[Operand], outputs: list[Operand]
) -> Node:
    input_names, attr_names, output_name = _SIGNATURES[step.op]
    attrs = _check_attrs(step.op, attrs, attr_names)
    if step.op == "cond_if":
        _check_condition(inputs[:1])
        _check_call(attrs["then_graph"], inputs[1:], outputs)
        _check_call(attrs["else_graph"], inputs[1:], outputs)
    elif step.op == "while_loop":
        _check_call(attrs["body_graph"], inputs, inputs)
        _check_call(attrs["body_graph"], inputs, outputs)
        _check_call(attrs["cond_graph"], inputs, None)
        _check_condition(attrs["cond_graph"].outputs)
    elif (len(inputs), len(outputs)) != (len(input_names), bool(output_name)):
        raise Mismatch(f"{step.op} has the wrong number of inputs or outputs")
    elif step.op == "variable":
        if attrs["type"] not in ENUM_TYPES:
            raise Mismatch(unknown("type of variable", str(attrs["type"]), ENUM_TYPES))
        if list(np.shape(attrs["initial_value"])) != attrs["var_shape"]:
            raise Mismatch("initial_value must have the shape var_shape")
    named = (
        Operand(input_names[min(index, len(input_names) - 1)], each.shape, each.type)
        for index, each in enumerate(inputs)
    )
    return Node(step.op, attrs, tuple(named), tuple(replace(o, name=output_name) for o in outputs))


def _check_condition(operands: Any) -> None:
    if [(each.type, math.prod(each.shape)) for each in operands] != [("bool", 1)]:
        raise Mismatch("a condition is one bool tensor of one element")


def _check_call(graph: Any, inputs: list[Operand], outputs: list[Operand] | None) -> None:
    if not isinstance(graph, Graph):
        raise Mismatch(f"{graph!r} is no graph; name one from graphs")
    passed = [each for each in graph.inputs if each.value is None]
    if list(graph.inputs[: len(passed)]) != passed:
        raise Mismatch(f'the constants of "{graph.name}" must come after its other inputs')
    for verb, has, needs in (("takes", passed, inputs), ("gives", graph.outputs, outputs)):
        if needs is not None and list(map(str, has)) != list(map(str, needs)):
            found, wanted = (", ".join(map(str, each)) for each in (has, needs))
            raise Mismatch(f'"{graph.name}" {verb} {found}, not {wanted}')
