"""The record of a fault, and the decorators that add one to the library."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from tvcheck.audit.call import NodeView
from tvcore import Graph, Node

# What a faulty kernel returns: its outputs, or None if it has stored them itself.
Output = object
_F = TypeVar("_F", bound=Callable[..., Any])

# The source of faults that are known from Arm's libraries, and have no report to link to.
ARM = "Arm's libraries"


@dataclass(frozen=True)
class Fault:
    """One way to be wrong. Its `source` is a report's URL, ARM, or empty if it is modelled."""

    name: str
    description: str
    category: str
    ops: tuple[str, ...]
    # The modes that are meant to show it.
    modes: tuple[str, ...]
    source: str
    # Where it can show. Everywhere else the backend is right.
    triggers: Callable[[Node | Graph], bool]
    action: Callable[..., Any]


FAULTS: dict[str, Fault] = {}


def fault(
    ops: str,
    when: Callable[[NodeView], object] = lambda _: True,
    modes: str = "plain",
    report: str = "",
    source: str = "",
) -> Callable[[_F], _F]:
    """Register a faulty kernel, which gets a `Call` and its arguments. `report` is a GitHub path.

    For the mode validate, register a function from `NodeView` to the outputs' shapes, or to
    None if it accepts the node as declared.
    """
    names = ops.split()

    def triggers(node: Node | Graph) -> bool:
        return isinstance(node, Node) and node.op in names and bool(when(NodeView(node)))

    return _registrar(ops, modes, f"https://github.com/{report}" if report else source, triggers)


def graph_fault(
    ops: str, when: Callable[[Graph], object] = lambda _: True, modes: str = "plain"
) -> Callable[[_F], _F]:
    """Register a subclass of `Interpreter`. `ops` is "graph", or the structural operators used."""

    def triggers(graph: Node | Graph) -> bool:
        if not isinstance(graph, Graph):
            return False
        held = {"graph", *(node.op for node in graph.nodes())}
        return not held.isdisjoint(ops.split()) and bool(when(graph))

    return _registrar(ops, modes, "", triggers)


def _registrar(
    ops: str, modes: str, source: str, triggers: Callable[[Node | Graph], bool]
) -> Callable[[_F], _F]:
    def register(action: _F) -> _F:
        name = re.sub(r"(?<=.)(?=[A-Z])", "_", action.__name__).lower()
        category, description = action.__module__.rpartition(".")[2], action.__doc__ or ""
        assert name not in FAULTS, f"two faults are named {name}"
        lists = tuple(ops.split()), tuple(modes.split())
        FAULTS[name] = Fault(name, description, category, *lists, source, triggers, action)
        return action

    return register
