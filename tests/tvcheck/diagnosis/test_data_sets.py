import pytest

from tvcheck.diagnosis.data_sets import lacking_by_chance, needed_data, telling_data
from tvcheck.diagnosis.fact_table import FactTable
from tvcheck.results.outcome import Outcome

NAMES = "random", "masked", "lowest"


def failure(first, *later, names=NAMES):
    others = tuple(Outcome("fail", data=name) for name in later)
    return Outcome("fail", data=first, others=others), names


def test_a_condition_names_data_sets_that_only_ever_fail_after_another():
    assert needed_data([failure("masked", "lowest"), failure("masked")]) == ("masked", "lowest")


@pytest.mark.parametrize(
    ("odd", "count", "named"),
    [(["random", "masked"], 9, True), (["random", "masked"], 8, False), (["random"], 20, False)],
)
def test_data_sets_are_named_only_if_the_first_is_seldom_enough(odd, count, named):
    assert bool(needed_data([failure(*odd)] + [failure("masked")] * count)) is named


def test_a_data_set_tells_if_it_fails_in_most_failing_cases_that_have_it():
    short = NAMES[:2]
    failures = [failure("lowest"), failure("random", names=short), failure("masked", names=short)]
    assert telling_data(failures) == ("lowest",)


def test_a_case_lacks_a_data_set_by_chance_unless_its_sort_never_has_it():
    rows = [{"kind": kind, "C": size} for kind in ("float", "int") for size in (1, 2, 9)]
    assert lacking_by_chance(FactTable(rows, ()), having=0b000_011) == 0b000_100
