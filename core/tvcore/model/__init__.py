"""Element types, nodes, graphs, cases and accepted ranges."""
