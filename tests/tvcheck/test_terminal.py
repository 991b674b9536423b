from pathlib import Path

from tvcheck.plan import Plan
from tvcheck.reports.terminal import summary
from tvcheck.results import Outcome, Result, Run
from tvcheck.selection import MODES, Entry
from tvcore.suite import Suite


def test_thousands_of_failures_give_a_short_summary_with_the_smallest_cases():
    outcome = Outcome("crash", "a long log\n" * 100, data="random", phase="run")
    results = tuple(
        Result(
            Entry((op, n), f"op{op}/n={n}", f"op{op}", (), frozenset(), abs(n - 7), MODES, ()),
            "plain",
            outcome,
        )
        for op in range(100)
        for n in range(100)
    )
    plan = Plan(Suite(Path("vectors"), "smoke", 0, "0" * 64, ()), "mine.py:run")
    text = summary(plan, Run("", ("plain",), {}, results, 0, False, 1.0))
    assert len(text.splitlines()) < 90
    assert "rerun     tvcheck vectors --backend mine.py:run --mode plain -k op0/n=7\n" in text
    assert "94 more operators" in text and "10,000 crash" in text
