"""The pytest plug-in. Every pytest run loads this, so it imports no more until it is asked to."""

import pytest

__all__: list[str] = []


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("tvcheck").addoption(
        "--tvcheck",
        action="append",
        metavar="ARGUMENTS",
        help="Add a test for each case and mode that tvcheck would run with these arguments.",
    )


def pytest_configure(config: pytest.Config) -> None:
    if (arguments := config.getoption("--tvcheck")) is not None:
        from pytest_tvcheck.cases import Cases

        config.pluginmanager.register(Cases(arguments), "tvcheck-cases")
