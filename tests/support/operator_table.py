"""The operators in operators.tsv, which our backends, the audit and the manual must all cover.

An operator outside the table needs only a spec and a reference.
"""

import csv
from pathlib import Path

from tvcore.suite.selection import Filter, select

with Path(__file__).with_name("operators.tsv").open() as _file:
    ROWS = [row for row in csv.DictReader(_file, delimiter="\t") if row["op"] != "custom"]
LISTED = frozenset(row["op"] for row in ROWS)
# The faults of these are in benchmarks/fused and benchmarks/low_bit, and not in the audit.
FUSED = frozenset(row["op"] for row in ROWS if row["source"] in ("fused", "low-bit"))


def uses_only_listed(entry):
    """Whether a case's operator, or each operator of its graph, is in the table."""
    return LISTED.issuperset(entry.ops or [entry.op])


def required_results(suite, results):
    """Drop the results that say only that an operator outside the table is unsupported."""
    optional = {entry.id for entry in select(suite, Filter()) if not uses_only_listed(entry)}
    return [r for r in results if r["status"] != "unsupported" or r["id"] not in optional]
