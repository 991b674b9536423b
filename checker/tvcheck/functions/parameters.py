"""Decides which operand or attribute each parameter of a function gets."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from inspect import Parameter
from typing import Any

from tvcheck.functions.decorator import Declaration
from tvcheck.functions.operators import Input, Operator
from tvcore import Node
from tvcore.errors import unknown

# What a parameter may get besides the operator's own names: all outputs, and their type.
OUTPUTS, DTYPE = "(outputs)", "(dtype)"
# Other libraries' names for our attributes and operands.
ALIASES = {
    "dim": "axis",
    "eps": "epsilon",
    "is_causal": "causal",
    "sm_scale": "scale",
    "softmax_scale": "scale",
    "attn_mask": "mask",
    "num_groups": "groups",
    "kernel_size": "kernel",
    "dims": "perms",
    "axes": "perms",
    "perm": "perms",
    "min": "min_val",
    "max": "max_val",
}
# PyTorch's parameters that follow from a node: the operators that have each, and its value.
_COMPUTED: dict[str, tuple[Callable[[Operator], bool], Callable[[Node], object]]] = {
    "padding": (lambda op: "pad" in op.attrs, lambda node: tuple(node.attrs["pad"][::2])),
    "keepdim": (lambda op: op.name.startswith("reduce_"), lambda _: True),
    "normalized_shape": (
        lambda op: op.name in ("layer_norm", "rms_norm"),
        lambda node: node.inputs[0].shape[-1:],
    ),
}
_POSITIONAL = Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD


class _Word(str):
    """An enum's value. It is in lower case, as PyTorch's are, and equals ours in capitals too."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str) and self.lower() == other.lower()

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


@dataclass(frozen=True)
class Binding:
    operator: Operator
    parameters: tuple[Parameter, ...]
    # What each parameter gets, by name. One that is missing here keeps its default.
    sources: Mapping[str, str]
    # The inputs that go to `*args`.
    spread: tuple[str, ...]

    @property
    def taken(self) -> set[str]:
        return {*self.sources.values(), *self.spread}

    @property
    def takes_outputs(self) -> bool:
        return not self.taken.isdisjoint({OUTPUTS, *self.operator.outputs})

    @property
    def may_omit_outputs(self) -> bool:
        """Whether it takes its outputs, each with the default None."""
        outputs = {OUTPUTS, *self.operator.outputs}
        defaults = [p.default for p in self.parameters if self.sources.get(p.name) in outputs]
        return bool(defaults) and all(default is None for default in defaults)

    @property
    def unvaried(self) -> list[str]:
        """The parameters that always keep their defaults."""
        return [
            each.name
            for each in self.parameters
            if each.name not in self.sources and each.default is not Parameter.empty
        ]

    @property
    def never_omitted(self) -> list[str]:
        """The parameters with the default None that always get a value, other than outputs."""
        optional = (each.name for each in self.operator.inputs if each.is_optional)
        omitted = {None, OUTPUTS, *self.operator.outputs, *optional}
        return [
            each.name
            for each in self.parameters
            if each.default is None and self.sources.get(each.name) not in omitted
        ]

    def node_values(self, node: Node) -> dict[str, Any]:
        """The values that are the same in each call of a node."""
        computed = self.taken.difference(self.operator.names) & _COMPUTED.keys()
        values = {name: _natural(value) for name, value in node.attrs.items()}
        return values | {name: _COMPUTED[name][1](node) for name in computed}

    def call(self, function: Callable[..., Any], values: Mapping[str, Any]) -> Any:
        """Call the function. `values` lack an optional input that the node lacks."""
        positional, keywords = [], {}
        for parameter in self.parameters:
            default = None if parameter.default is Parameter.empty else parameter.default
            value = values.get(self.sources.get(parameter.name, ""), default)
            if parameter.kind in _POSITIONAL:
                positional.append(value)
            elif parameter.name in self.sources:
                keywords[parameter.name] = value
        for value in (values[name] for name in self.spread if name in values):
            positional += value if isinstance(value, list) else [value]
        return function(*positional, **keywords)


def bind(declaration: Declaration, operator: Operator) -> Binding:
    """Match parameters by their names, and give the others the remaining inputs in order."""
    try:
        parameters = tuple(inspect.signature(declaration.function).parameters.values())
    except (TypeError, ValueError):
        declaration.fail("its parameters cannot be read; call it from a def, and decorate that")
    named = [each for each in parameters if each.kind in (*_POSITIONAL, Parameter.KEYWORD_ONLY)]
    sources = _stated(declaration, operator, named)
    for position, parameter in enumerate(named):
        source = _by_name(parameter.name, operator)
        # PyTorch calls any first tensor `input`, which is the last of our scatter.
        is_first_tensor = not position and parameter.name == "input"
        if source and not is_first_tensor and source not in sources.values():
            sources.setdefault(parameter.name, source)

    left = [each for each in operator.inputs if each.name not in sources.values()]
    left = [each for each in left if each.form != "number"]
    for parameter in (each for each in named if each.name not in sources):
        if left and _may_get(parameter, left[0]):
            sources[parameter.name] = left.pop(0).name
        elif parameter.default is Parameter.empty:
            declaration.fail(
                f"nothing is left for its parameter {parameter.name}, as {_listing(operator)}; "
                f'give it a default, or say what it is, as in names={{"{parameter.name}": '
                f'"{_unclaimed(operator, sources)}"}}'
            )
    spreads = any(each.kind is Parameter.VAR_POSITIONAL for each in parameters)
    for operand in (each for each in left if not (spreads or each.is_optional)):
        declaration.fail(
            f"it has no parameter for the input {operand.name}, and {_listing(operator)}; "
            "add one, or define an operator without it by giving a reference"
        )
    missing = [name for name in operator.outputs if name not in sources.values()]
    if missing and len(missing) < len(operator.outputs):
        declaration.fail(f"it takes some outputs, but not {missing[0]}; take all, or return all")
    return Binding(operator, parameters, sources, tuple(each.name for each in left if spreads))


def _stated(declaration: Declaration, operator: Operator, named: list[Parameter]) -> dict[str, str]:
    """Read the keyword `names`."""
    parameters, stated = [each.name for each in named], dict(declaration.names)
    for parameter, source in stated.items():
        if parameter not in parameters:
            declaration.fail(f"names: {unknown('parameter', str(parameter), parameters)}")
        if source not in operator.names:
            problem = unknown("operand or attribute", str(source), operator.names)
            declaration.fail(f"names: for {operator.name}, {problem}")
        if list(stated.values()).count(source) > 1:
            declaration.fail(f"names: two parameters get {source}; keep one")
    return stated


def _by_name(name: str, operator: Operator) -> str | None:
    if name in operator.names:
        return name
    scalars = [*operator.attrs, *(each.name for each in operator.inputs if each.is_constant)]
    if found := next((each for each in scalars if each.lower() == name.lower()), None):
        return found
    if ALIASES.get(name) in operator.names:
        return ALIASES[name]
    if name in ("out", "output", "outputs") and operator.outputs:
        return operator.outputs[0] if len(operator.outputs) == 1 else OUTPUTS
    if name in ("dtype", "out_dtype") and operator.outputs:
        return DTYPE
    return name if name in _COMPUTED and _COMPUTED[name][0](operator) else None


def _may_get(parameter: Parameter, operand: Input) -> bool:
    """A parameter with a default may be a setting, such as a block's size or a dropout rate."""
    if parameter.default is Parameter.empty:
        return True
    return parameter.default is None and not operand.is_optional


def _listing(operator: Operator) -> str:
    return f"{operator.name} has {', '.join(operator.names)}"


def _unclaimed(operator: Operator, sources: Mapping[str, str]) -> str:
    free = [name for name in (*operator.attrs, *operator.outputs) if name not in sources.values()]
    return free[0] if free else "..."


def _natural(value: Any) -> Any:
    if isinstance(value, str):
        return _Word(value.lower())
    return tuple(value) if isinstance(value, list) else value
