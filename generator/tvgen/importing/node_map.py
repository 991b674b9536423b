"""Sorts a model's nodes into those that give cases, those that need none, and the rest."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from tvgen.importing.model import STAND_INS, CaseEntry, Layer, Model, Unmapped
from tvgen.importing.validity import why_invalid

LOST = "shapes are not known after"
# A case's spec, and its values as pairs.
Key = tuple[str, tuple[tuple[str, Any], ...]]


@dataclass
class NodeMap:
    """What became of a model's nodes. Each is counted once: as mapped, folded or unmapped."""

    # For each distinct case, the nodes that it came from, each with a note or none.
    cases: dict[Key, dict[Layer, str]] = field(default_factory=lambda: defaultdict(dict))
    mapped: Counter[str] = field(default_factory=Counter)
    folded: Counter[str] = field(default_factory=Counter)
    # By operator and reason.
    unmapped: dict[tuple[str, str], list[Layer]] = field(default_factory=lambda: defaultdict(list))
    # How many nodes have a type that their cases replace.
    stand_ins: Counter[str] = field(default_factory=Counter)


def map_nodes(model: Model, most_elements: int) -> NodeMap:
    found = NodeMap()
    problems: dict[Key, str | None] = {}
    for layer in model.layers:
        try:
            cases = {_key(case): case for case in ([] if layer.folded else _lower(model, layer))}
            for key, case in cases.items():
                if key not in problems:
                    problems[key] = why_invalid(case, most_elements)
                if problems[key]:
                    raise Unmapped(problems[key])
        except Unmapped as reason:
            found.unmapped[layer.op, str(reason)].append(layer)
            continue
        (found.mapped if cases else found.folded)[layer.op] += 1
        for key, case in cases.items():
            found.cases[key][layer] = case.note
        words = {value for case in cases.values() for value in case.values.values()}
        own = {layer.x.element, layer.y.element} if cases else set()
        found.stand_ins.update(name for name in own - words if STAND_INS.get(name) in words)
    return found


def _key(case: CaseEntry) -> Key:
    return case.spec, tuple(case.values.items())


def _lower(model: Model, layer: Layer) -> list[CaseEntry]:
    rule = model.rules.get(layer.rule_op, "no mapping to TOSA's operators")
    if isinstance(rule, str):
        raise Unmapped(rule)
    try:
        for tensor in (*layer.inputs, layer.y):
            if tensor.lost_at:
                raise Unmapped(f"{LOST} {tensor.lost_at}")
        if not math.prod(layer.y.shape):
            raise Unmapped("its output is empty, and TOSA has no empty tensors")
        return list(rule(layer))
    except (ArithmeticError, LookupError, TypeError, ValueError):
        raise Unmapped("its operands or attributes do not fit its operator") from None
