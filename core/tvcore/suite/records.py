"""Cases as JSON records, with their arrays set apart as named tensors."""

import hashlib
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tvcore.model.case import Case, DataSet
from tvcore.model.expected import Expected
from tvcore.model.node import Graph, Node, Operand, Step
from tvcore.model.slabs import HUGE, slabs
from tvcore.model.types import TYPES, Array, file_dtype
from tvcore.suite import compact
from tvcore.suite.compact import Stored

Record = dict[str, Any]

# A tensor of up to so many bytes is known by those, and a larger one by their digest.
_MOST_UNHASHED = 256


class Encoder:
    """Turns cases into records, and gathers their arrays in `tensors`, each only once."""

    def __init__(self) -> None:
        self.tensors: dict[str, Array] = {}
        self._keys: dict[tuple[object, ...], str] = {}

    def case(self, case: Case) -> Record:
        record: Record = {"id": case.id, "op": case.op, "profile": case.profile}
        record["params"] = self._value(case.params)
        if isinstance(case.subject, Graph):
            record["ops"] = sorted({node.op for node in case.subject.nodes()})
            record |= {"graph": self._graph(case.subject), "calls": case.calls}
        else:
            record |= {"node": self._node(case.subject), "inplace": case.inplace}
        if case.rule:
            record["rule"] = case.rule
        if case.freedoms:
            record |= {"freedoms": case.freedoms, "built_for": case.built_for}
        if case.on_request:
            record["on_request"] = case.on_request
        record["data"] = [
            {
                "name": data.name,
                "inputs": [self._tensor(array) for array in data.inputs],
                "outputs": [self._expected(output) for output in data.outputs],
            }
            for data in case.data
        ]
        return record

    def _tensor(self, array: Array) -> Stored:
        return compact.store(array, self._key)

    def _key(self, array: Array) -> str:
        array = np.asarray(array, order="C").view(file_dtype(array.dtype))
        is_small = array.nbytes <= _MOST_UNHASHED
        bits = array.tobytes() if is_small else hashlib.sha256(array.reshape(-1).data).digest()
        content = array.dtype, array.shape, bits
        if (key := self._keys.get(content)) is None:
            key = self._keys[content] = f"t{len(self._keys)}"
            self.tensors[key] = array
        return key

    def _expected(self, expected: Expected, main: Mapping[str, Array] | None = None) -> Record:
        """`main` has the tensors of the answer beside which this is another, and much like."""
        record: Record = {"name": expected.name, "type": expected.type}
        unit = expected.unit
        tensors = {"value": expected.value if unit is None else _shortest(expected.value)}
        if unit is not None and not isinstance(unit, str):
            tensors["unit"] = _as_float32(unit) if unit.size <= HUGE else _shortest(unit)
        for name, array in tensors.items():
            if main and name in main:
                record[name] = compact.store_changes(array, main[name], self._key)
            else:
                record[name] = self._tensor(array)
        if unit is not None:
            record |= {"unit": record.get("unit", unit), "limit": expected.limit}
        if expected.signed_zero:
            record["signed_zero"] = True
        if expected.variance is not None:
            record |= {"variance": expected.variance, "unbiased": expected.unbiased}
        if expected.flushed:
            record["flushed"] = self._expected(expected.flushed, tensors)
        if expected.keeps_subnormals:
            record["keeps_subnormals"] = True
        if expected.ties is not None:
            record["ties"] = self._tensor(expected.ties)
        if declared := expected.declared:
            record["declared"] = {key: self._expected(e, tensors) for key, e in declared.items()}
        return record

    def _operand(self, operand: Operand) -> Record:
        record: Record = {"name": operand.name, "type": operand.type, "shape": operand.shape}
        if operand.value is not None:
            record["value"] = self._tensor(operand.value)
        return record

    def _operands(self, subject: Node | Graph) -> Record:
        return {
            "inputs": [self._operand(operand) for operand in subject.inputs],
            "outputs": [self._operand(operand) for operand in subject.outputs],
        }

    def _node(self, node: Node) -> Record:
        return {"op": node.op, "attrs": self._value(node.attrs), **self._operands(node)}

    def _graph(self, graph: Graph) -> Record:
        steps = [
            {"node": self._node(step.node), "inputs": step.inputs, "outputs": step.outputs}
            for step in graph.steps
        ]
        return {"name": graph.name, **self._operands(graph), "steps": steps}

    def _value(self, value: Any) -> Any:
        if isinstance(value, Graph):
            return {"graph": self._graph(value)}
        if isinstance(value, dict):
            return {name: self._value(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self._value(item) for item in value]
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}  # JSON has no infinity and no NaN.
        return value


@np.errstate(all="ignore")
def _shortest(array: Array) -> Array:
    """Return float64 values as float32, if that holds them exactly."""
    for slab in slabs(array.shape):
        short = (part := array[slab]).astype(np.float32)
        # Each NaN differs from itself.
        changed = np.count_nonzero(short != part)
        if changed and changed != np.count_nonzero(np.isnan(part)):
            return array
    return short if slab is ... else array.astype(np.float32)


@np.errstate(all="ignore")
def _as_float32(units: Array) -> Array:
    """Round up to float32, which halves their size, if that changes none by a millionth."""
    short = np.array(units, np.float32)
    if np.count_nonzero(is_below := short < units):
        # A unit is not negative, so the next float has the next bits.
        short.view(np.uint32)[...] += is_below
    return units if np.count_nonzero(short > units * (1 + 2.0**-22)) else short


class Decoder:
    """Turns records back into cases, whose arrays are read-only."""

    def __init__(self, tensor: Callable[[str], Array]) -> None:
        self._read = tensor

    def case(self, record: Record, with_data: bool = True) -> Case:
        subject = self._graph(record["graph"]) if "graph" in record else self._node(record["node"])
        sets = record["data"] if with_data else ()
        data = tuple(self._data(data_set, subject.inputs) for data_set in sets)
        return Case(
            record["id"],
            subject,
            self._values(record["params"]),
            tuple(map(tuple, record["profile"])),
            data,
            tuple(record.get("inplace", ())),
            record.get("calls", 1),
            record.get("rule"),
            tuple(record.get("freedoms", ())),
            tuple(record.get("built_for", ())),
            tuple(record.get("on_request", ())),
        )

    def _data(self, record: Record, operands: tuple[Operand, ...]) -> DataSet:
        pairs = zip(record["inputs"], operands, strict=True)
        inputs = tuple(self._tensor(key, operand.type) for key, operand in pairs)
        return DataSet(record["name"], inputs, tuple(map(self._expected, record["outputs"])))

    def _tensor(self, key: Stored, type: str | None = None) -> Array:
        array = compact.load(key, self._read)
        array.flags.writeable = False
        return array.view(TYPES[type].dtype) if type else array

    def _expected(self, record: Record) -> Expected:
        unit = record.get("unit")
        return Expected(
            record["name"],
            record["type"],
            self._tensor(record["value"], None if unit else record["type"]),
            unit if unit in (None, "ulp") else self._tensor(unit),
            tuple(record.get("limit", (1.0, 1.0))),
            record.get("signed_zero", False),
            record.get("variance"),
            record.get("unbiased", False),
            self._expected(record["flushed"]) if "flushed" in record else None,
            record.get("keeps_subnormals", False),
            self._tensor(record["ties"]) if "ties" in record else None,
            {key: self._expected(other) for key, other in record.get("declared", {}).items()},
        )

    def _operand(self, record: Record) -> Operand:
        value = self._tensor(record["value"], record["type"]) if "value" in record else None
        return Operand(record["name"], tuple(record["shape"]), record["type"], value)

    def _operands(self, record: Record) -> list[tuple[Operand, ...]]:
        return [tuple(map(self._operand, record[side])) for side in ("inputs", "outputs")]

    def _node(self, record: Record) -> Node:
        return Node(record["op"], self._values(record["attrs"]), *self._operands(record))

    def _graph(self, record: Record) -> Graph:
        steps = tuple(
            Step(self._node(step["node"]), tuple(step["inputs"]), tuple(step["outputs"]))
            for step in record["steps"]
        )
        inputs, outputs = self._operands(record)
        return Graph(record["name"], inputs, steps, outputs)

    def _values(self, values: Record) -> dict[str, Any]:
        return {name: self._value(item) for name, item in values.items()}

    def _value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return self._graph(value["graph"]) if "graph" in value else float(value["float"])
        return [self._value(item) for item in value] if isinstance(value, list) else value
