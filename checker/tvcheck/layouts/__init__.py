"""Layouts: how a backend stores an operand, stated by axis name. See docs/layouts.md."""

from tvcheck.layouts.language import Layout, parse_layout
from tvcheck.layouts.storage import stored_node, stored_shape

__all__ = ["Layout", "parse_layout", "stored_node", "stored_shape"]
