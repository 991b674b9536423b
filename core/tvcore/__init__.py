"""What the generator and the checker share: types, nodes, cases and the suite on disk."""

from tvcore.model.node import Graph, Node, Operand, Step

__all__ = ["Graph", "Node", "Operand", "Step"]
