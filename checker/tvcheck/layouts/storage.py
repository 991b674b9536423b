"""How a backend stores all the operands of one node."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from tvcheck.layouts.axis_names import AXES
from tvcheck.layouts.binding import bind
from tvcheck.layouts.language import Layout, parse_layout
from tvcheck.layouts.packing import Packing
from tvcore import Graph, Node, Operand
from tvcore.errors import unknown
from tvcore.model.types import Shape

# By operand name. The operands of a list share theirs.
Layouts = Mapping[str, Layout | str]


@dataclass(frozen=True)
class Storage:
    """The layouts of a node's operands. Without any, each is stored as it logically is."""

    # By the operand's place among the inputs and then the outputs.
    packings: Mapping[int, Packing]
    # The layouts' texts, by operand name.
    texts: Mapping[str, str]

    def operands(self, subject: Node | Graph) -> list[Operand]:
        """The inputs and then the outputs, as the kernel's arrays are."""
        listed = list(subject.inputs + subject.outputs)
        for index, packing in self.packings.items():
            type = "uint8" if packing.first_nibble else listed[index].type
            listed[index] = Operand(listed[index].name, packing.stored_shape, type)
        return listed

    def stored(self, node: Node) -> Node:
        if not self.packings:
            return node
        listed, count = tuple(self.operands(node)), len(node.inputs)
        return replace(node, inputs=listed[:count], outputs=listed[count:])

    def are_alike(self, first: int, second: int) -> bool:
        """Whether two operands of one shape have each element in the same place."""
        one, other = (self.packings.get(index) for index in (first, second))
        if one and other:
            return (one.axes, one.first_nibble) == (other.axes, other.first_nibble)
        return one is other


LOGICAL = Storage({}, {})


def storage_of(layouts: Layouts, node: Node) -> Storage:
    """Apply layouts to a node. One that does not fit raises a UserError."""
    operands, packings, texts = node.inputs + node.outputs, {}, {}
    # An optional operand may have a layout where the node lacks it.
    known = {*(operand.name for operand in operands), *AXES.get(node.op, ())}
    for name, stated in layouts.items():
        layout = parse_layout(stated) if isinstance(stated, str) else stated
        texts[name] = layout.text
        if name not in known:
            layout.fail(
                f"for {node.op}, {unknown('operand', name, known)} "
                "(where nodes differ in their operands, state each node's own layouts)"
            )
        for index, operand in enumerate(operands):
            if operand.name == name and not _is_logical(packing := bind(layout, node, operand)):
                packings[index] = packing
    return Storage(packings, texts)


def stored_node(layouts: Layouts, node: Node) -> Node:
    """Return the node with the shapes and types of the arrays that its kernel gets.

    Packed nibbles are uint8. A constant that is stored otherwise than logically has no `value`.
    """
    return storage_of(layouts, node).stored(node)


def stored_shape(layouts: Layouts, node: Node, name: str) -> Shape:
    """Return the shape of the array that the kernel gets for an operand, or a list's first."""
    stored = stored_node(layouts, node)
    return {each.name: each.shape for each in reversed(stored.inputs + stored.outputs)}[name]


def _is_logical(packing: Packing) -> bool:
    return packing.axes == tuple(((axis, 1, size),) for axis, size in enumerate(packing.shape))
