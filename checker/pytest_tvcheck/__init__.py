"""The pytest plug-in. Every pytest run loads this, so it imports no more until it is asked to."""

import sys
from collections.abc import Generator
from types import ModuleType
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from pytest_tvcheck.cases import Cases

__all__: list[str] = []

_PLUGIN, _OPTIONS = "tvcheck-cases", "--tvcheck-options"
# Part of the id of each test of a decorated function.
_IN_FILE = "::tvcheck::"
_IS_SEEN = pytest.StashKey[bool]()
_COLLECTED = pytest.StashKey[set[object]]()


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


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem(collector: pytest.Collector) -> Generator[None, Any, Any]:
    """Add a file's kernels to whatever pytest makes of its first name."""
    made = yield
    if not isinstance(collector, pytest.Module) or collector.stash.get(_IS_SEEN, False):
        return made
    collector.stash[_IS_SEEN] = True
    if "tvcheck" not in sys.modules or not _has_kernels(collector.obj, collector.config):
        return made
    items = made if isinstance(made, list) else [made] * (made is not None)
    return [*items, _cases(collector.config).collector_of(collector)]


def _has_kernels(module: ModuleType, config: pytest.Config) -> bool:
    """Whether a file has decorated functions to check, or some that took no effect."""
    from tvcheck.functions.imports import declarations_in, named_in
    from tvcheck.functions.omissions import omissions

    # Every test file may import a package whole, and its kernels need only one check.
    collected = config.stash.setdefault(_COLLECTED, set())
    found = set(declarations_in(module))
    is_new = not found <= collected
    collected |= found
    return is_new or any(named_in(module)) or bool(omissions(module))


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
