"""Matches each `--option` with a backend's parameters, so that none is dropped in silence."""

import ast
import inspect
from collections.abc import Mapping
from textwrap import dedent
from typing import Any

from tvcore.errors import UserError, unknown


def accepted_options(target: Any, options: Mapping[str, str]) -> dict[str, str]:
    """The options to pass to a class, or to a function after `node` and `inputs`.

    One that takes no `device` may still read it from the environment, as OpenCL backends do.
    """
    parameters = []
    if isinstance(target, type):
        parameters = list(inspect.signature(target).parameters.values())
    elif callable(target) and not hasattr(target, "prepare"):
        parameters = list(inspect.signature(target).parameters.values())[2:]
    names = []
    for parameter in parameters:
        if parameter.kind is parameter.VAR_KEYWORD:
            if (keys := _keys_read(target, parameter.name)) is None:
                return dict(options)
            names += keys
        elif parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            names.append(parameter.name)
    for key in sorted(options.keys() - {*names, "device"}):
        if not names:
            raise UserError("this backend has no options; leave out --option, or the setting")
        raise UserError(f"--option: {unknown('option', key, names)}")
    return {key: value for key, value in options.items() if key in names}


def _keys_read(target: Any, name: str) -> list[str] | None:
    """The keys that a function looks up in its `**name`. None if it might read any other."""
    function = target.__init__ if isinstance(target, type) else target  # type: ignore[misc]
    # A wrapper may read them too.
    is_plain = inspect.isfunction(function) and not hasattr(function, "__wrapped__")
    if not (is_plain and name in inspect.signature(function).parameters):
        return None
    try:
        parts = list(ast.walk(ast.parse(dedent(inspect.getsource(function)))))
    except (OSError, SyntaxError):
        return None
    keys = [key for part in parts if (key := _key_read(part, name))]
    uses = sum(isinstance(part, ast.Name) and part.id in (name, "locals") for part in parts)
    return keys if uses == len(keys) else None


def _key_read(part: ast.AST, name: str) -> str:
    match part:
        case (
            ast.Subscript(ast.Name(owner), ast.Constant(str(key)))
            | ast.Call(ast.Attribute(ast.Name(owner), "get" | "pop"), [ast.Constant(str(key)), *_])
            | ast.Compare(ast.Constant(str(key)), [ast.In() | ast.NotIn()], [ast.Name(owner)])
        ):
            return key * (owner == name)
    return ""
