"""Sixty model-written faults, each after a public report, made without sight of any suite."""

from tvcheck.audit.fault import FAULTS as _LIBRARY
from tvcheck.audit.fault import Fault

from . import conversions, elementwise, fused, layout, products, reductions, resizing, windows

_MODULES = {
    module.__name__
    for module in (conversions, elementwise, fused, layout, products, reductions, resizing, windows)
}

# The decorator adds each fault to the audit's library, where these must not stay.
FAULTS: dict[str, Fault] = {
    name: _LIBRARY.pop(name)
    for name, fault in list(_LIBRARY.items())
    if fault.action.__module__ in _MODULES
}
