"""Says whether a case would build: within the spec's types and rules, level 8K and a size."""

from typing import Any

from tvcore.errors import UserError
from tvcore.model.types import TYPES
from tvgen.bind.nodes import Binding, make_node
from tvgen.importing.model import CaseEntry
from tvgen.plan.choices import Choices, Settings
from tvgen.plan.covering import least_row
from tvgen.spec.files import built_in_files
from tvgen.spec.loader import load_spec
from tvgen.spec.model import MOST_TENSOR_BYTES, ROW, OperatorSpec
from tvgen.spec.space import MOST_RANK

_MOST_WINDOW = 8192
_MOST_TENSORS = 64
_MOST_SCALE = 256
_SHAPES = ("shape", "shape1", "size")
_LEVEL = "past TOSA's level 8K"


def why_invalid(case: CaseEntry, most_elements: int) -> str | None:
    spec = load_spec(built_in_files()[case.spec])
    assert isinstance(spec, OperatorSpec)
    types = {name: value for name, value in case.values.items() if name in spec.rows[0].values}
    rows = tuple(k for k, row in enumerate(spec.rows) if types.items() <= row.values.items())
    if not rows:
        return f"{spec.op} does not take {' with '.join(types.values())}"
    values = {name: value for name, value in case.values.items() if name not in types}
    if reason := _level_violation(values):
        return f"{_LEVEL}: {reason}"
    readers = spec.space.readers
    try:
        values = {name: readers[name](v) if name in readers else v for name, v in values.items()}
        for imply in spec.space.implied:
            values |= imply(values)
        choices = Choices(spec, Settings(), values)
        reasons = (_why_unfit(spec, choices, row, most_elements) for row in rows)
        return next(filter(None, reasons), None)
    except (UserError, ValueError):
        return f"{spec.op} does not take its sizes"


def _why_unfit(spec: OperatorSpec, choices: Choices, types: int, most_elements: int) -> str | None:
    row = least_row(choices, {ROW: types})
    sizes = (size * TYPES[type].dtype.itemsize for type, size in choices.tensors(row))
    if max(sizes) >= MOST_TENSOR_BYTES:
        return f"{_LEVEL}: a tensor of 2 GiB or more"
    if choices.elements(row) > most_elements:
        return f"its case has more than {most_elements:,} elements (--max-elements)"
    scope = choices.scope(row, spec.op)
    rule = next(Binding.of(spec, make_node(spec, scope)).broken_rules(), None)
    return rule and f'it would break the rule "{rule}" of {spec.op}'


def _level_violation(values: dict[str, Any]) -> str | None:
    """Name a limit of level 8K that the values exceed. Specs do not check stated cases."""
    if any(len(values.get(name, ())) > MOST_RANK for name in _SHAPES):
        return f"a rank above {MOST_RANK}"
    if values.get("count", 0) > _MOST_TENSORS:
        return f"more than {_MOST_TENSORS} inputs"
    kernel = values.get("kernel", ())
    reach = [a * b for a, b in zip(kernel, values.get("dilation", [1] * len(kernel)), strict=True)]
    others = [size for name in ("stride", "pad", "out_pad") for size in values.get(name, ())]
    if max([*reach, *others], default=0) > _MOST_WINDOW:
        return f"a kernel, stride or pad above {_MOST_WINDOW}"
    if any(up > _MOST_SCALE * down for up, down in values.get("ratio", ())):
        return f"a scale above {_MOST_SCALE}"
    return None
