"""The functions of an OpenCL C program, as syntax trees."""

import re
from collections.abc import Iterator
from functools import cached_property

import tree_sitter_c
from tree_sitter import Language, Node, Parser

_PARSER = Parser(Language(tree_sitter_c.language()))
# Without these words OpenCL C is C. Blanks take their place, so that offsets hold.
_QUALIFIERS = re.compile(r"\b(kernel|global|local)\b")


def text(node: Node) -> str:
    return (node.text or b"").decode()


def field(node: Node, name: str) -> Node:
    child = node.child_by_field_name(name)
    assert child, f"{node.type} has no {name}"
    return child


def descendants(node: Node) -> Iterator[Node]:
    yield node
    for child in node.named_children:
        yield from descendants(child)


def _declared(node: Node) -> str:
    """The name inside a declaration, under any pointers, brackets and initial value."""
    while node.type != "identifier":
        node = field(node, "declarator")
    return text(node)


class Function:
    def __init__(self, node: Node) -> None:
        self.node, self.name = node, _declared(node)
        self.is_helper = not self.name.endswith("_kernel")

    @cached_property
    def nodes(self) -> list[Node]:
        return list(descendants(self.node))

    @cached_property
    def variables(self) -> dict[str, str]:
        """The type of each parameter and local variable; a pointer's ends in a star."""
        return {
            _declared(each): text(field(each, "type"))
            + "*" * (field(each, "declarator").type == "pointer_declarator")
            for each in self.nodes
            if each.type in ("declaration", "parameter_declaration")
        }

    @cached_property
    def calls(self) -> set[str]:
        calls = (each for each in self.nodes if each.type == "call_expression")
        return {text(field(each, "function")) for each in calls}


class Program:
    def __init__(self, source: str) -> None:
        as_c = _QUALIFIERS.sub(lambda word: " " * len(word[0]), source)
        root = _PARSER.parse(as_c.encode("ascii", "replace")).root_node
        if root.has_error:
            raise ValueError(f"this program cannot be parsed:\n{source}")
        found = (Function(each) for each in root.children if each.type == "function_definition")
        self.functions = {each.name: each for each in found}

    def reached(self, entry: str) -> list[Function]:
        """The entry point, and the functions that it calls directly or not."""
        names = [entry]
        for name in names:
            names += sorted(self.functions[name].calls.intersection(self.functions) - set(names))
        return [self.functions[name] for name in names]
