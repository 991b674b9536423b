"""The pytest plug-in. Every pytest run loads this, so it imports no more until it is asked to."""

import ast
import re
import sys
from collections.abc import Generator
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from pytest_tvcheck.cases import Cases

__all__: list[str] = []

_PLUGIN, _OPTIONS = "tvcheck-cases", "--tvcheck-options"
# Part of the id of each test of a decorated function.
_IN_FILE = "::tvcheck::"
# The start of the id of each test that --tvcheck adds.
_OF_ARGUMENTS = "tvcheck::"
_MOST_NAMED = 5
_MAY_DECORATE = re.compile(rb"^\s*(import|from) .*tvcheck", re.MULTILINE)
_IS_SEEN = pytest.StashKey[bool]()
_COLLECTED = pytest.StashKey[set[object]]()
_PASSED_BY = pytest.StashKey[list[Path]]()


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


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> None:
    # pytest also looks at the files beside those that it was given.
    session = parent.session
    if file_path.suffix == ".py" and any(map(session.isinitpath, file_path.parents)):
        with suppress(OSError):
            if _MAY_DECORATE.search(file_path.read_bytes()):
                parent.config.stash.setdefault(_PASSED_BY, []).append(file_path)


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(
    session: pytest.Session, items: list[pytest.Item]
) -> Generator[None, None, None]:
    """Add a test for each file whose kernels no test file imports."""
    if files := session.config.stash.get(_PASSED_BY, []):
        items += _cases(session.config).left_out(session, files)
    return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem(collector: pytest.Collector) -> Generator[None, Any, Any]:
    """Add a file's kernels to whatever pytest makes of its first name."""
    made = yield
    if not isinstance(collector, pytest.Module) or collector.stash.get(_IS_SEEN, False):
        return made
    collector.stash[_IS_SEEN] = True
    may_have = "tvcheck" in sys.modules or _may_have_lost_kernels(collector.obj, set())
    if not may_have or not _has_kernels(collector.obj, collector.config):
        return made
    items = made if isinstance(made, list) else [made] * (made is not None)
    return [*items, _cases(collector.config).collector_of(collector)]


def _may_have_lost_kernels(module: object, seen: set[str]) -> bool:
    """Whether a file imports tvcheck or a module of the user's in vain, itself or through others.

    Such an import may have failed inside `try`, before any kernel was decorated.
    """
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    if not _is_own(file) or file in seen:
        return False
    seen.add(str(file))
    package = vars(module).get("__package__") or ""
    with suppress(OSError, SyntaxError, ValueError, ImportError):
        for part in ast.walk(ast.parse(Path(str(file)).read_bytes())):
            names = [each.name for each in part.names] if isinstance(part, ast.Import) else []
            if isinstance(part, ast.ImportFrom):
                base = resolve_name("." * part.level + (part.module or ""), package)
                names = [base, *(f"{base}.{each.name}" for each in part.names)]
            for name in names:
                if name in sys.modules:
                    # Another folder's module may have taken the name.
                    beside = Path(str(file)).with_name(f"{name}.py")
                    loaded = getattr(sys.modules[name], "__dict__", {}).get("__file__")
                    is_shadowed = beside.is_file() and str(beside) != loaded
                    if is_shadowed or _may_have_lost_kernels(sys.modules[name], seen):
                        return True
                elif name == "tvcheck" or _is_own(_origin(name)):
                    return True
    return False


def _origin(name: str) -> str | None:
    """The file of a module that is not loaded, or of its first such package. It runs nothing."""
    parent, _, last = name.rpartition(".")
    if parent and parent not in sys.modules:
        return _origin(parent)
    path = vars(sys.modules[parent]).get("__path__", []) if parent else None
    return spec.origin if (spec := PathFinder.find_spec(last, path)) else None


def _is_own(file: object) -> bool:
    is_source = isinstance(file, str) and file.endswith(".py") and "-packages/" not in file
    return is_source and not Path(str(file)).is_relative_to(Path(ast.__file__).parent)


def _has_kernels(module: ModuleType, config: pytest.Config) -> bool:
    """Whether a file has decorated functions to check, or some that took no effect."""
    from tvcheck.functions.imports import declarations_in, has_shadowed_kernels, named_in
    from tvcheck.functions.omissions import omissions

    # Every test file may import a package whole, and its kernels need only one check.
    collected = config.stash.setdefault(_COLLECTED, set())
    found = set(declarations_in(module))
    is_new = not found <= collected
    collected |= found
    is_lost = omissions(module) or has_shadowed_kernels(module)
    return is_new or any(named_in(module)) or bool(is_lost)


def pytest_collection_finish(session: pytest.Session) -> None:
    _refuse_uncollected_kernels(session.config)
    if not hasattr(session.config, "workerinput"):
        _refuse_unused_options(session, [item.nodeid for item in session.items])


def _typed(config: pytest.Config) -> set[str]:
    """Typed options ask for kernels. Those in `addopts` also stand in runs of other tests."""
    words = (str(word).partition("=")[0] for word in config.invocation_params.args)
    return {"--tvcheck", _OPTIONS}.intersection(words)


def _refuse_unused_options(session: pytest.Session, ids: list[str]) -> None:
    config = session.config
    typed = _typed(config)
    if session.testsfailed or config.getoption("lf", False):
        return
    if _OPTIONS in typed and not any(_IN_FILE in id for id in ids):
        raise pytest.UsageError(
            f"{_OPTIONS}: no function with @tvcheck.kernel is among the selected tests; "
            "check -k, or name its file, as in: pytest mine.py"
        )
    is_whole = not any(map(config.getoption, ("keyword", "markexpr", "deselect")))
    for file in config.args if _OPTIONS in typed and is_whole else ():
        if file.endswith(".py") and not any(f"{Path(file).name}::" in id for id in ids):
            raise pytest.UsageError(
                f"{file}: it adds no test, and no function with @tvcheck.kernel; "
                "decorate one, or leave the file out"
            )
    if "--tvcheck" in typed and not any(id.startswith(_OF_ARGUMENTS) for id in ids):
        raise pytest.UsageError(
            "--tvcheck: none of its tests is selected; see their ids with: pytest --collect-only"
        )


def _refuse_uncollected_kernels(config: pytest.Config) -> None:
    """pytest loads a conftest.py, and collects nothing from it."""
    for each in _uncollected_kernels(config):
        if Path(each.file).name == "conftest.py":
            raise pytest.UsageError(f"{each.label} would go unchecked; move it to a test file")


def _uncollected_kernels(config: pytest.Config) -> list[Any]:
    declared = getattr(sys.modules.get("tvcheck.functions.decorator"), "DECLARED", ())
    return [each for each in declared if each not in config.stash.get(_COLLECTED, ())]


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    """Name the kernels that were loaded only while tests ran, too late to be collected."""
    if late := [each.name for each in _uncollected_kernels(config)]:
        from tvcore.errors import listing, printable

        names = listing(list(dict.fromkeys(late)), _MOST_NAMED)
        words = f"tvcheck: not checked: {names}, which no test file imports at its top"
        terminalreporter.write_line(printable(words))


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_node_collection_finished(node: Any, ids: list[str]) -> None:
    """pytest-xdist's main process collects nothing, and still has to give the verdict."""
    _refuse_unused_options(node.config.pluginmanager.get_plugin("session"), ids)
    if any("::tvcheck" in id for id in ids):
        _cases(node.config)


def _cases(config: pytest.Config) -> "Cases":
    from pytest_tvcheck.cases import Cases

    if (cases := config.pluginmanager.get_plugin(_PLUGIN)) is None:
        cases = Cases(config, is_asked=bool(_typed(config)))
        config.pluginmanager.register(cases, _PLUGIN)
    return cases
