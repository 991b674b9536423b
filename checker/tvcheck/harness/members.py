"""Refuses a backend's member that a slip keeps the checker from reading."""

import dis
import inspect
import sys
from difflib import get_close_matches
from itertools import takewhile

from tvcore.errors import UserError
from tvcore.suite.selection import MODES

DEFAULT_MODES = ("plain", "repeat")
_NO_VALUE = 'the backend\'s modes has no value; write: modes = {"plain", "repeat"}'


def refuse_unread_members(target: object, is_function: bool) -> None:
    _refuse_misspelt_members(target, is_function)
    _refuse_idle_subclass(type(target))
    _refuse_modes_beside(target)
    _refuse_local_modes(target)


def _refuse_misspelt_members(target: object, is_function: bool) -> None:
    """Refuse an optional member under a wrong name, which would switch its checks off.

    Beside or beneath the right name, a similar one is a helper. Above it, it fails to override.
    """
    promised = getattr(target, "modes", None)
    unseen = {"prepare_graph", "infer", "differences", "attachments", "describe", "modes"}
    for owner in (target, *(() if is_function else type(target).__mro__)):
        members = getattr(owner, "__dict__", {})
        unseen -= members.keys()
        annotation = members.get("__annotations__", {}).get("modes")
        if "modes" in unseen and annotation and (promised is None or _mode_names(annotation)):
            raise UserError(_NO_VALUE)
        for name, value in members.items():
            if "modes" in unseen and "mode" in name.lower() and _is_unread(value, promised):
                raise UserError(f"the backend's {name} is never read; name it modes")
            if inspect.isroutine(value) and not name.startswith("_"):
                for wanted in get_close_matches(name.lower(), unseen - {"modes"}, cutoff=0.88):
                    raise UserError(
                        f"the backend's method {name} is never called; name it {wanted}, "
                        "or start a helper's name with _"
                    )
    if promised is None and "modes" not in unseen:
        raise UserError(_NO_VALUE)


def _refuse_idle_subclass(backend: type) -> None:
    """Refuse a method that is meant for `prepare`, since its base class's kernels would run."""
    for owner in takewhile(lambda owner: "prepare" not in vars(owner), backend.__mro__):
        methods = [name for name, value in vars(owner).items() if inspect.isfunction(value)]
        overrides = any(hasattr(base, name) for base in owner.__bases__ for name in methods)
        for name in methods if hasattr(owner, "prepare") else ():
            is_near = len(name) < 9 and get_close_matches(name.lower(), ["prepare"], cutoff=0.75)
            if name[0] != "_" and (is_near or (name == "run" and not overrides)):
                raise UserError(
                    f"the backend's method {name} is never called, and its base class's kernels "
                    "would run; write prepare(self, node), or start a helper's name with _"
                )


def _refuse_modes_beside(target: object) -> None:
    """Refuse `modes` at the top of the backend's module, unless a backend there has taken them."""
    members = getattr(sys.modules.get(getattr(target, "__module__", "")), "__dict__", {})
    listed = members.get("modes")
    if hasattr(target, "modes") or _mode_names(listed) <= set(DEFAULT_MODES):
        return
    if not any(getattr(each, "modes", None) is listed for each in members.values()):
        raise UserError(
            "modes at the top of the backend's file is never read; "
            "move it into the class, or for a function write: run.modes = ..."
        )


def _refuse_local_modes(target: object) -> None:
    """Refuse a constructor that assigns `modes` without `self`, and never reads it."""
    for owner in type(target).__mro__:
        if inspect.isfunction(constructor := vars(owner).get("__init__")):
            steps = dis.get_instructions(constructor)
            # Since Python 3.13, one instruction may name two variables.
            uses = {step.opname for step in steps if "modes" in step.argrepr.split(", ")}
            if uses == {"STORE_FAST"}:
                raise UserError("modes in the backend's __init__ is never read; write self.modes")


def _mode_names(value: object) -> set[str]:
    """The modes that a value lists, if it lists nothing else."""
    words = value if isinstance(value, set | frozenset | list | tuple) else [value]
    are_modes = all(isinstance(word, str) and word in MODES for word in words)
    return set(map(str, words)) if are_modes else set()


def _is_unread(value: object, promised: object) -> bool:
    """Whether a value lists modes, and they are not the ones that will run."""
    listed = _mode_names(value)
    if isinstance(value, str):
        return not listed <= {"plain", *_mode_names(promised or DEFAULT_MODES)}
    return bool(listed) and listed != _mode_names(promised)
