"""Says whether a case would build: within the spec's types and rules, level 8K and a size."""

import math
from dataclasses import replace
from typing import Any

from tvcore.errors import UserError
from tvcore.node import Node
from tvgen.importing.model import Use
from tvgen.nodes import Bound, make_node
from tvgen.plan.choices import Settings
from tvgen.plan.planner import MOST_ELEMENTS, plan
from tvgen.spec.files import built_in_files
from tvgen.spec.loader import load_spec
from tvgen.spec.model import OperatorSpec, Pin
from tvgen.spec.space import MOST_RANK

_MOST_WINDOW = 8192
_MOST_TENSORS = 64
_MOST_SCALE = 256
_MOST_BYTES = (1 << 31) - 1
_SHAPES = ("shape", "shape1", "size")
_LEVEL = "past TOSA's level 8K"


def objection(case: Use, most_elements: int) -> str | None:
    spec = load_spec(built_in_files()[case.spec])
    assert isinstance(spec, OperatorSpec)
    types = {name: each for name, each in case.values.items() if name in spec.rows[0].values}
    rows = tuple(k for k, row in enumerate(spec.rows) if types.items() <= row.values.items())
    if not rows:
        return f"{spec.op} does not take {' with '.join(types.values())}"
    values = {name: each for name, each in case.values.items() if name not in types}
    if reason := _past_level(values):
        return f"{_LEVEL}: {reason}"
    try:
        implied: dict[str, Any] = {}
        for imply in spec.space.implied:
            implied |= imply(values | implied)
        alone = replace(spec, cases=(Pin(spec.place, rows, values, implied),), only_cases=True)
        for planned in plan(alone, Settings()):
            if planned.elements > most_elements:
                return f"more than {most_elements:,} elements; --max-elements raises the limit"
            node = make_node(spec, planned.scope(alone, Settings()))
            if rule := next(Bound.of(spec, node).broken_rules(), None):
                return f'it would break the rule "{rule}" of {spec.op}'
            if _bytes(node) > _MOST_BYTES:
                return f"{_LEVEL}: a tensor of 2 GiB or more"
    except (UserError, ValueError) as error:
        if f"{MOST_ELEMENTS:,}" in str(error):
            return f"more than {MOST_ELEMENTS:,} elements, which no case may have"
        return f"the spec of {spec.op} does not take its sizes"
    return None


def _bytes(node: Node) -> int:
    return max(math.prod(each.shape) * each.dtype.itemsize for each in node.inputs + node.outputs)


def _past_level(values: dict[str, Any]) -> str | None:
    """A spec keeps to the level in the values that it chooses, but takes a stated case as it is."""
    if any(len(values.get(name, ())) > MOST_RANK for name in _SHAPES):
        return f"a rank above {MOST_RANK}"
    if values.get("count", 0) > _MOST_TENSORS:
        return f"more than {_MOST_TENSORS} inputs"
    kernel = values.get("kernel", ())
    reach = [a * b for a, b in zip(kernel, values.get("dilation", [1] * len(kernel)), strict=True)]
    others = [each for name in ("stride", "pad", "out_pad") for each in values.get(name, ())]
    if max([*reach, *others], default=0) > _MOST_WINDOW:
        return f"a kernel, stride or pad above {_MOST_WINDOW}"
    if any(up > _MOST_SCALE * down for up, down in values.get("ratio", ())):
        return f"a scale above {_MOST_SCALE}"
    return None
