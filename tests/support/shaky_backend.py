"""A backend for the tiny suite with a result of each kind, and the suite beside it."""

from checking import backend_file
from tiny_suites import NODES, write_suite

SOURCE = """
def run(node, inputs):
    if node.op == "greater":
        raise RuntimeError("<no> & \\x00 more")
    if node.op != "add":
        raise NotImplementedError("later")
    return inputs[0] + inputs[1] + (inputs[0].ndim == 2)
"""


def shaky_project(folder):
    """add is wrong at rank 2, greater crashes, and clamp and reciprocal are unsupported."""
    write_suite(folder / "vectors", NODES)
    backend_file(folder, SOURCE)
    return "--backend", "mine.py:run", "--mode", "plain"
