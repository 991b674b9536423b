"""One launch of a recipe: its keys, and their values for a node."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tvcheck.backends.opencl.user_kernels.arguments import NUMBER_TYPE, Argument
from tvcheck.backends.opencl.user_kernels.tensors import expression_of
from tvcore.userfiles.document import Item
from tvcore.userfiles.named_values import Let
from tvcore.userfiles.node_expression import Names, NodeExpression, parted

REQUIRED = ("entry", "args", "global")
OWN_KEYS = (*REQUIRED, "local")
# A recipe may give these for all its launches.
SHARED_KEYS = ("source", "options", "defines")

_MACRO = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_MOST_AXES = 3


@dataclass(frozen=True, eq=False)
class Launch:
    """`keys` has the place of each key, for errors."""

    keys: Mapping[str, Item]
    source: Path
    entry: str
    args: list[Argument]
    global_size: list[NodeExpression]
    local_size: list[NodeExpression]
    options: list[str]
    defines: dict[str, NodeExpression]

    def expressions(self) -> list[NodeExpression]:
        arguments = [argument.expression for argument in self.args]
        return [*self.defines.values(), *arguments, *self.global_size, *self.local_size]

    def macros(self, names: Names) -> tuple[str, ...]:
        return tuple(f"-D{name}={_macro(each, names)}" for name, each in self.defines.items())

    def work_sizes(self, names: Names) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Return the global sizes, and the local ones if there are any."""
        whole, group = _sizes(self.global_size, names, 0), _sizes(self.local_size, names, 1)
        if group and len(group) != len(whole):
            self.keys["local"].key.fail("local and global differ in length; give each as many")
        return whole, group

    def values(self, names: Names) -> list[tuple[Argument, Any]]:
        """Return a value for each parameter, with the argument that gave it."""
        return [(argument, value) for argument in self.args for value in argument.values(names)]


def read_launch(
    item: Item, keys: Mapping[str, Item], shared: Mapping[str, Item], let: Let
) -> Launch:
    """Its own `options` and `defines` add to the `shared` ones, and its `source` comes first."""
    for key in REQUIRED:
        if not keys[key].items():
            keys[key].key.fail(f'"{key}" is empty; give it a value')
    path, named = item.place.path, keys.get("source") or shared.get("source")
    source = path.parent / named.text() if named else path.with_suffix(".cl")
    if not source.is_file():
        (named or item).place.fail(f'there is no file {source}; name one in "source"')

    def sizes(key: str) -> list[NodeExpression]:
        return (
            [_argument(part, let).expression for part in parted(keys[key])] if key in keys else []
        )

    def of_both(key: str) -> list[Item]:
        return [each[key] for each in (shared, keys) if key in each]

    return Launch(
        keys,
        source,
        keys["entry"].text(),
        [_argument(part, let) for part in parted(keys["args"])],
        sizes("global"),
        sizes("local"),
        [option.text() for given in of_both("options") for option in given.items()],
        dict(pair for given in of_both("defines") for pair in _defines(given, let)),
    )


def _argument(item: Item, let: Let) -> Argument:
    type = ""
    if isinstance(item.value, dict):
        if len(item.value) != 1 or not NUMBER_TYPE.fullmatch(type := next(iter(item.value))):
            item.place.fail('expected an expression, or an OpenCL type and one, as in "uint: axis"')
        item = item.value[type]
    if is_spread := item.text().startswith("*"):
        item = replace(item, value=item.text()[1:], place=item.place.shifted(1))
    return Argument(expression_of(item, let), type, is_spread)


def _defines(item: Item, let: Let) -> Iterator[tuple[str, NodeExpression]]:
    for name, each in item.mapping().items():
        if not _MACRO.fullmatch(name):
            each.key.fail(f'"{name}" is not a macro\'s name; leave out any -D')
        yield name, expression_of(each, let)


def _sizes(expressions: Sequence[NodeExpression], names: Names, least: int) -> tuple[int, ...]:
    sizes: list[int] = []
    for expression in expressions:
        value = expression(names)
        sizes += value if isinstance(value, list) else [value]
        if not all(isinstance(each, int) and least <= each < 2**63 for each in sizes):
            expression.fail(
                f"{value!s:.80} is no work size; give whole numbers, and divide with //"
            )
        if not 1 <= len(sizes) <= _MOST_AXES:
            expression.fail(f"this makes {len(sizes)} work sizes; give 1 to {_MOST_AXES}")
    return tuple(sizes)


def _macro(expression: NodeExpression, names: Names) -> str:
    def text(value: object) -> str:
        if isinstance(value, int):
            return str(int(value))
        if isinstance(value, float):
            if math.isfinite(value):
                return f"{value.hex()}f"
            return "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"
        if isinstance(value, list):
            return ",".join(map(text, value))
        if not (isinstance(value, str) and value.isidentifier()):
            expression.fail(f"{value!s:.80} is no macro's value; give a number, a word or a list")
        return value

    return text(expression(names))
