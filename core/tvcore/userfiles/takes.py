"""Which nodes a kernel takes: its operators, types and conditions.

The checker offers a kernel only these nodes, and the generator plans cases within them.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tvcore.errors import unknown
from tvcore.model.interpreter import STRUCTURAL
from tvcore.model.node import Node
from tvcore.model.types import TYPES, type_name
from tvcore.userfiles.document import Item, Place, read_document
from tvcore.userfiles.named_values import read_let
from tvcore.userfiles.node_expression import Names, NodeExpression, node_language, read_conditions
from tvcore.userfiles.node_names import OPERAND_FIELDS, node_names

KEYS = ("op", "types", "when", "let")
# How the message of a node that a kernel turns away starts. What it fails follows.
OUTSIDE = "outside the kernel's "

_LANGUAGE = node_language("condition", "docs/fitting.md", OPERAND_FIELDS)
# A node may lack these, and is then not for a kernel that gives their types.
_OPTIONAL = {("attention", "mask"), ("block_matmul", "zero_points")}


@dataclass(frozen=True, eq=False)
class Takes:
    """`keys` hold what the user wrote, with its places. `name` is the kernel's, for messages."""

    keys: Mapping[str, Item]
    name: str = ""

    def __post_init__(self) -> None:
        _ = self.ops, self.types, self.when  # A mistake shows at once.

    def __reduce__(self) -> tuple[Any, ...]:
        """Compiled conditions cannot pass between processes."""
        return Takes, (self.keys, self.name)

    @cached_property
    def ops(self) -> tuple[str, ...]:
        item = self.keys["op"]
        if not (found := dict.fromkeys(w.lower() for each in item.items() for w in words(each))):
            item.key.fail('"op" is empty; give it a value')
        return tuple(found)

    @cached_property
    def types(self) -> dict[str, list[str]]:
        """The types that each named operand may have; with no name, the first input and output."""
        if not (item := self.keys.get("types")):
            return {}
        named = item.value if isinstance(item.value, dict) and item.value else {"": item}
        return {name: choices(each, "type", TYPES) for name, each in named.items()}

    @cached_property
    def when(self) -> list[NodeExpression]:
        let = read_let(self.keys.get("let"))
        return read_conditions(self.keys["when"], _LANGUAGE, let) if "when" in self.keys else []

    @property
    def is_narrow(self) -> bool:
        """Whether it turns away some nodes of its operators."""
        return bool(self.types or self.when)

    @property
    def is_kernel(self) -> bool:
        """Whether it describes a kernel, which must then run. A bare name says what to build."""
        return bool(self.name) or self.is_narrow

    def admits(self, node: Node) -> bool:
        return node.op in self.ops and not self.obstacle(node)

    def obstacle(self, node: Node) -> str:
        """What keeps a node of its operators from it: `types`, or a condition. Empty if nothing."""
        if not self.has_types(node):
            return "types"
        unmet = self.unmet_condition(node_names(node)) if self.when else None
        return f"when: {unmet.text}" if unmet else ""

    def unmet_condition(self, names: Names) -> NodeExpression | None:
        """The first condition of `when` that does not hold."""
        return next((condition for condition in self.when if not condition.holds(names)), None)

    def has_types(self, node: Node) -> bool:
        operands = node.inputs + node.outputs
        for name, allowed in self.types.items():
            named = [each for each in operands if each.name == name]
            if not named and (node.op, name) in _OPTIONAL:
                return False
            if name and not named:
                problem = unknown("operand", name, {each.name for each in operands})
                self.keys["types"].mapping()[name].key.fail(f"for {node.op}, {problem}")
            if any(e.type not in allowed for e in named or node.inputs[:1] + node.outputs[:1]):
                return False
        return True

    def listed_types(self, node: Node) -> list[tuple[str, str]]:
        """The operands' names and the types, as `types` has them, that a node it takes tries."""
        met = {(each.name, each.type) for each in node.inputs + node.outputs}
        met |= {("", each.type) for each in node.inputs[:1] + node.outputs[:1]}
        return sorted(pair for pair in met if pair[0] in self.types)

    def encode(self) -> dict[str, Any]:
        """What the user wrote, without its places, and of `let` only what `when` reads."""
        found = {key: self.keys[key].plain() for key in KEYS if key in self.keys and key != "let"}
        let = {each.key: each.item.plain() for part in self.when for each in part.let.values()}
        return found | {"let": let} if let else found


def read_takes(value: object, place: Place) -> list[Takes]:
    """Read a backend's member `takes`: names of operators, mappings of `KEYS`, or a list of them.

    A mapping may also have the kernel's `name`, and a `place` of its own.
    """
    is_one = isinstance(value, str | Mapping | Takes) or not isinstance(value, Iterable)
    listed: list[Any] = [value] if is_one else list(value)  # type: ignore[call-overload]
    # Beside a kernel, a bare name turns other nodes away too, and so must be judged as one.
    are_kernels, found = any(isinstance(each, Mapping) for each in listed), []
    for each in listed:
        if not isinstance(each, Takes):
            given = dict(each) if isinstance(each, Mapping) else {"op": each}
            where, name = given.pop("place", place), given.pop("name", "")
            keys = Item.of(given, where).mapping(KEYS, ["op"])
            if are_kernels and not name and str(each) not in STRUCTURAL:
                name = f"{where.path}:{where.line}: the kernel of {Takes(keys).ops[0]}"
            each = Takes(keys, name)
        found.append(each)
    if not found:
        place.fail("takes is empty; list the operators of your kernels, or remove it")
    return found


def read_takes_file(path: Path) -> tuple[Takes, ...]:
    """Read a YAML list of the same."""
    items = read_document(path).items()
    if not items:
        Place(path).fail("this lists no kernel; write lines such as: - op: add")
    return tuple(
        Takes(item.mapping(KEYS, ["op"]) if isinstance(item.value, dict) else {"op": item})
        for item in items
    )


def taker(kernels: Sequence[Takes], node: Node) -> int:
    """Return the index of the first kernel that takes a node, or raise NotImplementedError."""
    obstacles = []
    for index, kernel in enumerate(kernels):
        if node.op in kernel.ops:
            if not (obstacle := kernel.obstacle(node)):
                return index
            obstacles.append(obstacle)
    if not obstacles:
        raise NotImplementedError(f"there is no kernel for {node.op}")
    raise NotImplementedError(OUTSIDE + chief(obstacles))


def chief(obstacles: Sequence[str]) -> str:
    """Of several kernels' obstacles, the last condition, which says more than another's types."""
    return min(reversed(obstacles), key="types".__eq__)


def turned_away_by(op: str, obstacle: str) -> str:
    """The words under which a suite and a summary count the cases that an obstacle keeps out."""
    return f"{op}, by {obstacle}"


def count_obstacles(declined: Iterable[tuple[str, str]]) -> Counter[str]:
    """From each declined node's operator and message, count what each condition turned away."""
    return Counter(
        turned_away_by(op, message.removeprefix(OUTSIDE))
        for op, message in declined
        if message.startswith(OUTSIDE)
    )


def words(item: Item) -> list[str]:
    return item.text().replace(",", " ").split()


def choices(item: Item, what: str, known: Collection[str]) -> list[str]:
    """Read one or more of the `known` words."""
    spelt = type_name if what == "type" else str  # The precision half is not the type float16.
    chosen = [(spelt(word.lower()), each) for each in item.items() for word in words(each)]
    if not chosen:
        item.key.fail(f"this names no {what}; choose from {', '.join(known)}")
    for word, each in chosen:
        if word not in known:
            each.place.fail(unknown(what, word, known))
    return [word for word, _ in chosen]
