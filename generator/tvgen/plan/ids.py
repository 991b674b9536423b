"""A case's parameters, and the readable id that is made from them."""

import hashlib
from typing import Any

from tvcore.userfiles.scope import Scope
from tvgen.spec.model import ROW, Spec

_LONGEST = 160
_HASH_DIGITS = 6


def parameters(spec: Spec, scope: Scope, pinned: dict[str, Any]) -> dict[str, Any]:
    shown = spec.space.shown
    names = [name for name, when in shown.items() if when is None or when.holds(scope)]
    return {name: scope[name] for name in dict.fromkeys([*names, *pinned])}


def case_id(spec: Spec, scope: Scope, params: dict[str, Any]) -> str:
    """Such as `matmul/int8/N=1,H=5,C=17,W=9`."""
    words = [f"{name}={_word(value, name in spec.space.shapes)}" for name, value in params.items()]
    family = spec.op if spec.op == spec.name else f"{spec.op}/{spec.name}"
    whole = f"{family}/{spec.rows[scope[ROW]].label}/{','.join(words)}".rstrip("/")
    if len(whole) <= _LONGEST:
        return whole
    digest = hashlib.sha256(whole.encode()).hexdigest()[:_HASH_DIGITS]
    return f"{whole[: _LONGEST - _HASH_DIGITS].rpartition(',')[0] or family}~{digest}"


def _word(value: Any, is_shape: bool) -> str:
    if isinstance(value, tuple):
        words = [_word(each, True) for each in value]
        between = "x" if is_shape else "_" if any("-" in word for word in words) else "-"
        return between.join(words) or "scalar"
    return str(value).lower() if isinstance(value, bool) else str(value)
