"""One decorated function with its keywords read: what it takes, and what it promises."""

import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tvcheck.functions import conditions, operators, reference, triton
from tvcheck.functions.decorator import Declaration
from tvcheck.functions.libraries import library_name
from tvcheck.functions.parameters import DTYPE, Binding, bind
from tvcheck.functions.source import own_functions
from tvcheck.layouts import Layout, parse_layout, stored_node
from tvcore import Node, Operand
from tvcore.errors import UserError, unknown
from tvcore.model.precision import PRECISIONS
from tvcore.suite.selection import MODES
from tvcore.userfiles.document import Item
from tvcore.userfiles.node_expression import parted
from tvcore.userfiles.takes import Takes, choices

_MODES = tuple(mode for mode in MODES if mode != "validate")
_KINDS: dict[str, tuple[Any, str]] = {
    "op": (str, "an operator's name"),
    **dict.fromkeys(("names", "layouts", "attrs", "spec"), (Mapping, "a dict")),
    **dict.fromkeys(("overwrites", "device", "shapes"), (str | None, "text")),
}


class Function:
    """`own_spec` holds the keys of its operator's spec, if a reference in its file defines that."""

    def __init__(self, declaration: Declaration, own_spec: Mapping[str, Any] | None) -> None:
        self.declaration, self.op = declaration, declaration.op
        self.library_name = library_name(declaration)
        self._is_interpreted = self.library_name == "torch" and bool(triton.interpreter())
        # Most matrix products are written for two axes.
        self.takes_matrices = self.op == "matmul" and not declaration.batched
        if declaration.batched and self.op != "matmul":
            declaration.fail("batched is for matmul; remove it")
        self._own_spec = own_spec
        self._forms = [operators.from_spec(own_spec)] if own_spec else operators.built_in(self.op)
        # It is None for an operator that only the suite knows.
        self._binding = self._first_binding()
        self._when = [part.text() for item in self._items("when") for part in parted(item)]
        if self._binding:
            self._when = conditions.stated_conditions(
                declaration, self._when, self._binding, self.takes_matrices
            )
        self.takes = self._takes()
        self.layouts = dict(self._layouts())
        usual = ["plain"] if self._is_interpreted else ["plain", "repeat"]
        self.modes = {*usual, *self._words("modes", "mode", _MODES)}
        self.precision = [
            f"{self.op}={name}" for name in self._words("precision", "precision", PRECISIONS)
        ]
        if self._binding:
            self._check(self._binding)

    def binding(self, node: Node) -> Binding:
        if self._binding:
            for name in {each.name for each in node.inputs}.difference(
                self._binding.operator.names
            ):
                self.declaration.fail(
                    f"the suite's {self.op} has an input {name}, unlike the one that it is for; "
                    "build the suite again, or give the operators different names"
                )
            return self._binding
        binding = bind(self.declaration, operators.from_node(node))
        for name in conditions.unsettled(binding, self._when):
            conditions.refuse_unsettled(self.declaration, binding, name)
        self._check(binding)
        return binding

    def can_omit_outputs(self, node: Node) -> bool:
        """Whether it could give this node's result without `out`, which tells it the type too."""
        binding = self.binding(node)
        keeps_type = not node.inputs or node.inputs[0].type == node.outputs[0].type
        # Of an operator that only the suite knows, nothing says which types go together.
        is_fixed = self._binding is not None and not binding.operator.chooses_type
        knows_type = keeps_type or is_fixed or DTYPE in binding.taken
        keeps_padding = any(layout.pad == "kept" for layout in self.layouts.values())
        return binding.may_omit_outputs and knows_type and not keeps_padding

    def gaps(self) -> Iterator[str]:
        """Yield words for the calls that its signature allows, and that no case makes."""
        name = self.declaration.name
        in_kernel = own_functions(inspect.unwrap(self.declaration.function))
        for shared in (f for f in own_functions(self.declaration.reference) if f in in_kernel):
            yield f"{shared.__name__}, which {name} shares with its reference"
        if self._is_interpreted and self.declaration.types is None:
            yield f"{name} on bfloat16 or fp8, in Triton's interpreter"
        if not (binding := self._binding):
            return
        varied = self._own_spec["vary"] if self._own_spec else {}
        fixed = [
            word
            for word, source in binding.sources.items()
            if isinstance(values := varied.get(source), list) and len(values) == 1
        ]
        if unvaried := [*fixed, *binding.unvaried]:
            yield f"{name} with another {' or '.join(unvaried)}"
        if given := binding.never_omitted:
            yield f"{name} with {' or '.join(f'{each}=None' for each in given)}"

    def stored_operands(self, node: Node) -> Sequence[Operand]:
        """The operands with the types of its tensors. Packed nibbles are bytes."""
        stored = stored_node(self.layouts, node) if self.layouts else node
        return stored.inputs + stored.outputs

    def _first_binding(self) -> Binding | None:
        errors = []
        for operator in self._forms:
            try:
                return bind(self.declaration, operator)
            except UserError as error:
                errors.append(error)
        if errors:
            raise errors[0]
        return None

    def _takes(self) -> Takes:
        declaration, types = self.declaration, stated_types(self.declaration)
        if isinstance(types, dict):
            types = {self._operand(name): each for name, each in types.items()}
        implied = list(self._implied(self._binding, types)) if self._binding else ()
        if self._binding and types and not isinstance(types, dict):
            types = _by_operand(self._binding.operator, types)
        keys = {"op": self.op, "types": types, "when": [*implied, *self._when]}
        given = {key: value for key, value in keys.items() if value is not None}
        return Takes(Item.of(given, declaration.place).mapping(), declaration.label)

    def _implied(self, binding: Binding, types: Any) -> Iterator[str]:
        declaration, operator = self.declaration, binding.operator
        if len(self._forms) > 1:
            yield f"len(inputs) == {len(operator.inputs)}"
        if self._own_spec:
            for name in conditions.unsettled(binding, self._when):
                if len(self._own_spec["vary"].get(name, "")) != 1:
                    conditions.refuse_unsettled(declaration, binding, name)
        else:
            yield from conditions.implied_conditions(declaration, binding, self._when)
        yield from conditions.type_conditions(binding, types if isinstance(types, dict) else ())
        if self.takes_matrices:
            yield "A.shape[0] == 1"
        if not (operator.inputs and operator.outputs):
            return
        output = operator.outputs[0]
        if shared := declaration.overwrites and binding.sources.get(declaration.overwrites):
            yield f"{shared}.shape == {output}.shape and {shared}.type == {output}.type"
        if self._is_interpreted:
            yield from triton.conditions(operator, self._when, has_types=types is not None)

    def _layouts(self) -> Iterator[tuple[str, Layout]]:
        for name, text in self.declaration.layouts.items():
            if not isinstance(text, str):
                self.declaration.fail(f'layouts: {name} is {text!r:.60}; give text, as "N C H W"')
            if self.takes_matrices and "->" in text:
                text = "batch " + text.replace("->", "-> batch ", 1)
            elif self.takes_matrices and not re.match(r"\s*N\b", text):
                text = f"N {text}"
            yield self._operand(name), parse_layout(text, self.declaration.place)

    def _check(self, binding: Binding) -> None:
        """Refuse the keywords that do not fit the function's parameters."""
        declaration, operator = self.declaration, binding.operator
        if declaration.overwrites is not None:
            tensors = {each.name for each in operator.inputs if each.form == "tensor"}
            offered = [name for name, source in binding.sources.items() if source in tensors]
            if declaration.overwrites not in offered:
                declaration.fail(f"overwrites: {unknown('input', declaration.overwrites, offered)}")
            if binding.takes_outputs or len(operator.outputs) != 1:
                declaration.fail("overwrites is for a function whose only result replaces an input")
        elif not binding.takes_outputs:
            if "inplace" in self.modes:
                declaration.fail("the mode inplace needs an output to write; add a parameter out")
            if any(layout.pad == "kept" for layout in self.layouts.values()):
                declaration.fail("it returns whole tensors, and keeps no padding; write pad=any")

    def _operand(self, name: str) -> str:
        """The operator's name for an operand, which the user may call by its parameter's."""
        if not self._binding:
            return name
        operator, sources = self._binding.operator, self._binding.sources
        operands = [*(each.name for each in operator.inputs), *operator.outputs]
        known = {each: each for each in operands}
        known |= {word: source for word, source in sources.items() if source in operands}
        if name not in known:
            self.declaration.fail(unknown("tensor", str(name), known))
        return known[name]

    def _items(self, keyword: str) -> list[Item]:
        return Item.of(getattr(self.declaration, keyword), self.declaration.place).items()

    def _words(self, keyword: str, what: str, known: Any) -> list[str]:
        return [word for item in self._items(keyword) for word in choices(item, what, known)]


def read_functions(declarations: Sequence[Declaration]) -> tuple[list[Function], dict[str, str]]:
    """Return the functions, and the files of the specs that their references define."""
    for declaration in declarations:
        _check_kinds(declaration)
    specs: dict[str, dict[str, Any]] = {}
    files: dict[str, str] = {}
    for declaration in (each for each in declarations if each.reference is not None):
        op = declaration.op
        if operators.built_in(op):
            declaration.fail(f"{op} is built in; leave out the reference, or choose another name")
        types = [name for each in declarations if each.op == op for name in _own_types(each)]
        keys = reference.spec_keys(declaration, list(dict.fromkeys(types)))
        own = reference.spec_files(declaration, keys)
        if any(files.setdefault(name, text) != text for name, text in own.items()):
            declaration.fail(f"an earlier function defines {op} otherwise; give one reference")
        specs[op] = keys
    return [Function(each, specs.get(each.op)) for each in declarations], files


def stated_types(declaration: Declaration) -> Any:
    """The keyword `types`, with a name in place of each library's own type."""

    def spelt(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {name: spelt(each) for name, each in value.items()}
        if isinstance(value, list | tuple | set | frozenset):
            names = list(map(spelt, value))
            return names if isinstance(value, list | tuple) else sorted(names)
        return str(getattr(value, "__name__", value)).removeprefix("torch.")

    return None if declaration.types is None else spelt(declaration.types)


def _by_operand(operator: operators.Operator, types: Any) -> Any:
    """A list of types is not meant for an operand that has only one, such as an index."""
    inputs, outputs = [each.name for each in operator.inputs], operator.outputs[:1]
    if operator.of_one_type.isdisjoint([*inputs[:1], *outputs]):
        return types
    free = [name for name in (*inputs, *outputs) if name not in operator.of_one_type]
    return {free[0]: types} if free else types


def _own_types(declaration: Declaration) -> Sequence[str]:
    if (types := stated_types(declaration)) is None:
        return reference.FLOATS if declaration.reference else ()
    if isinstance(types, dict):
        declaration.fail("with a reference, list the types; give another in shapes, as int32[N]")
    return Takes(Item.of({"op": "own", "types": types}, declaration.place).mapping()).types[""]


def _check_kinds(declaration: Declaration) -> None:
    if isinstance(declaration.function, type):
        declaration.fail("it is a class; decorate a function that makes an instance, and calls it")
    for keyword, (kind, words) in _KINDS.items():
        if not isinstance(value := getattr(declaration, keyword), kind):
            declaration.fail(f"{keyword} is {value!r:.60}; give {words}")
    if not re.fullmatch(r"[a-z]\w*", declaration.op, re.ASCII) or not declaration.op.islower():
        declaration.fail(
            f'"{declaration.op}" is no operator\'s name; give one in lower case, as kernel("add")'
        )
    if not callable(declaration.function):
        declaration.fail("it cannot be called; decorate a function")
    if not (declaration.differences is None or callable(declaration.differences)):
        declaration.fail("differences must be a function of a node and its inputs")
    for keyword in ("shapes", "attrs", "spec"):
        if declaration.reference is None and getattr(declaration, keyword):
            declaration.fail(f"{keyword} describes a reference; give one, or remove it")
