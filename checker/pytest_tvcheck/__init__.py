"""The pytest plug-in. Every pytest run loads this, so it imports no more until it is asked to."""

import sys
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from pytest_tvcheck.cases import Cases

__all__: list[str] = []

_PLUGIN, _OPTIONS = "tvcheck-cases", "--tvcheck-options"
# Part of the id of each test of a decorated function.
_IN_FILE = "::tvcheck::"
# Where `tvcheck.kernel` notes a module's functions.
_DECLARATIONS = "__tvcheck_kernels__"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tvcheck")
    group.addoption(
        "--tvcheck",
        action="append",
        metavar="ARGUMENTS",
        help="Add a test for each case and mode that tvcheck would run with these arguments.",
    )
    group.addoption(
        _OPTIONS,
        action="append",
        default=[],
        metavar="ARGUMENTS",
        help="tvcheck's options for the files that have functions marked by tvcheck.kernel.",
    )


def pytest_configure(config: pytest.Config) -> None:
    if (arguments := config.getoption("--tvcheck")) is not None:
        _cases(config).add_arguments(arguments)


def pytest_pycollect_makeitem(collector: pytest.Collector, name: str) -> pytest.Collector | None:
    if isinstance(collector, pytest.Module) and name == _first_sign_of_kernels(collector.obj):
        return _cases(collector.config).collector_of(collector)
    return None


@cache
def _first_sign_of_kernels(module: ModuleType) -> str | None:
    """The name of a module's own declarations, or else of a decorated function that it imports.

    If it has only decorators that took no effect, any name serves to have that reported.
    """
    if _DECLARATIONS in vars(module):
        return _DECLARATIONS
    if not (decorator := sys.modules.get("tvcheck.functions.decorator")):
        return None
    names = (
        name for name, value in vars(module).items() if decorator.declarations_of(value, module)
    )
    if found := next(names, None):
        return found
    from tvcheck.functions.omissions import omissions

    if not omissions(module):
        return None
    return next((name for name in vars(module) if not name.startswith("__")), None)


def pytest_collection_finish(session: pytest.Session) -> None:
    if not hasattr(session.config, "workerinput"):
        _refuse_unused_options(session, [item.nodeid for item in session.items])


def _refuse_unused_options(session: pytest.Session, ids: list[str]) -> None:
    """Typed options ask for kernels. Those in `addopts` also stand in runs of other tests."""
    config = session.config
    is_typed = any(str(word).startswith(_OPTIONS) for word in config.invocation_params.args)
    is_explained = session.testsfailed or config.getoption("lf", False)
    if is_typed and not is_explained and not any(_IN_FILE in id for id in ids):
        raise pytest.UsageError(
            f"{_OPTIONS}: no function with @tvcheck.kernel is among the selected tests; "
            "name its file, as in: pytest mine.py"
        )


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_node_collection_finished(node: Any, ids: list[str]) -> None:
    """pytest-xdist's main process collects nothing, and still has to give the verdict."""
    _refuse_unused_options(node.config.pluginmanager.get_plugin("session"), ids)
    if any(_IN_FILE in id for id in ids):
        _cases(node.config)


def _cases(config: pytest.Config) -> "Cases":
    from pytest_tvcheck.cases import Cases

    if (cases := config.pluginmanager.get_plugin(_PLUGIN)) is None:
        config.pluginmanager.register(cases := Cases(config), _PLUGIN)
    return cases
