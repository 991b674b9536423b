"""Sixty model-written faults, made without sight of the suite that they measure.

Each follows one public report with an odd number. Where a report gives only a symptom, the
mechanism and its thresholds are a guess.
"""

from importlib import import_module

from tvcheck.audit.fault import FAULTS as _LIBRARY
from tvcheck.audit.fault import Fault

_MODULES = "products windows reductions elementwise layout conversions resizing fused"


def _load() -> dict[str, Fault]:
    """Import the faults, and leave the audit's own library as it was."""
    others = dict(_LIBRARY)
    _LIBRARY.clear()
    try:
        for module in _MODULES.split():
            import_module(f"{__name__}.{module}")
        return dict(_LIBRARY)
    finally:
        _LIBRARY.clear()
        _LIBRARY.update(others)


FAULTS: dict[str, Fault] = _load()
