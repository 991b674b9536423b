"""The built-in specs, built and checked as a user would."""

import json
import os
import re
import runpy
import subprocess
import sys
from collections import Counter
from pathlib import Path
from unittest import mock

import ml_dtypes
import numpy as np
import pytest

from building import build, cases_of
from operator_table import LISTED, ROWS, required_results
from tvcheck.backends.opencl.families import program_for
from tvcore.model.interpreter import ENUM_TYPES, STRUCTURAL
from tvcore.model.node import Graph
from tvcore.model.profiles import parse_profile
from tvgen.bind.nodes import Binding, Mismatch
from tvgen.plan.planner import plan
from tvgen.spec.catalog import Catalog
from tvgen.spec.model import OperatorSpec

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
# Of the standard tier's valid nodes, these tests take one in so many, so that all end in time.
ONE_IN = int(os.environ.get("TVGEN_TEST_ONE_IN", "8"))


def sampled(spec, settings):
    """Plans are sorted by type and size, so the sample is like the whole. Graphs are all kept."""
    cases = plan(spec, settings)
    valid = [case for case in cases if not case.invalid]
    step = ONE_IN if isinstance(spec, OperatorSpec) else 1
    return valid[(step - 1) // 2 :: step] + [case for case in cases if case.invalid]


@pytest.fixture(scope="module")
def standard(tmp_path_factory):
    with mock.patch("tvgen.build.batches.plan", sampled):
        return build(tmp_path_factory.mktemp("standard"), ROOT / "specs")


def records(suite):
    for part in suite.parts:
        yield from map(suite.read(part).record, range(part.cases))


def check(suite, tmp_path, *words, passes=1000):
    """The results that are not a pass."""
    report = tmp_path / "report.json"
    subprocess.run([BIN / "tvcheck", suite.folder, *words, "--json", report], check=False)
    found = json.loads(report.read_text())
    assert found["summary"]["pass"] > passes
    assert not found["partial"]
    return [each for each in required_results(suite, found["results"]) if each["status"] != "pass"]


@pytest.mark.parametrize("backend", ["cpu", pytest.param("opencl", marks=pytest.mark.slow)])
def test_our_backends_pass_smoke_in_every_mode(smoke, tmp_path, backend):
    assert check(smoke, tmp_path, "--backend", backend) == []


def test_opencl_passes_a_share_of_smoke_in_every_mode(smoke, tmp_path):
    """Compiling the kernels of the whole tier takes too long for the quick tests."""
    assert check(smoke, tmp_path, "--backend", "opencl", "--shard", "1/20", passes=200) == []


def test_opencl_has_a_kernel_for_each_smoke_case_of_a_listed_operator(smoke):
    nodes = [case.subject for case in cases_of(smoke) if case.op in LISTED and not case.rule]
    assert {node.op for node in nodes if program_for(node).source} == LISTED - STRUCTURAL


@pytest.mark.slow
def test_cpu_passes_the_standard_tier(standard, tmp_path):
    assert check(standard, tmp_path, "--backend", "cpu", "--mode", "plain,validate") == []


@pytest.mark.slow
def test_opencl_passes_the_standard_tier(standard, tmp_path):
    assert check(standard, tmp_path, "--backend", "opencl", "--mode", "plain") == []


def is_fault_of_the_model(result):
    """Those that docs/authority.md records, and tests/authority/test_model_faults.py pins."""
    if result["id"].startswith("cast/int32-bfloat16/") and "actual" in result:
        exact = np.float32(float(result["expected"]))
        return float(result["actual"]) == exact.astype(ml_dtypes.bfloat16)
    faults = {"dim": "output", "table": "output", "scatter": "values_out", "matmul": "B"}
    return f"/breaks={faults.get(result['op'])}_shape," in result["id"]


@pytest.mark.tools
def test_arms_model_agrees_with_the_standard_tier(standard, tmp_path):
    others = check(standard, tmp_path, "--backend", "tosa", "--mode", "plain,validate")
    ours = [each for each in others if each["status"] == "unsupported"]
    assert all(each["message"].startswith("TOSA does not define") for each in ours)
    wrong = [each for each in others if each["status"] != "unsupported"]
    assert [each for each in wrong if not is_fault_of_the_model(each)] == []


def size(suite, ops=None):
    parts = (part for part in suite.parts if ops in (None, part.op))
    return sum((suite.folder / name).stat().st_size for part in parts for name in part.files)


@pytest.mark.slow
def test_the_tiers_keep_their_sizes(smoke, standard):
    graphs = size(standard, "graph")
    assert 20 * size(smoke) <= graphs + ONE_IN * (size(standard) - graphs) < 10**9
    cases = sum(1 if "rule" in r or "graph" in r else ONE_IN for r in records(standard))
    assert 20 * sum(part.cases for part in smoke.parts) <= cases


def type_names(node):
    """The types that a node shows, under the names that the operator table gives them."""
    inputs = [each["type"] for each in node["inputs"]]
    outputs = [each["type"] for each in node["outputs"]]
    if node["op"] == "variable":
        inputs = [ENUM_TYPES[node["attrs"]["type"]]]
    first, second = (*inputs, None, None)[:2]
    output = next(iter(outputs), None)
    names = {"in_t": first, "a_t": first, "out_t": output, "in_out_t": output}
    names |= dict.fromkeys(("weight_t", "b_t", "table_t", "index_t"), second)
    if "acc_type" in node["attrs"]:
        names["acc_t"] = ENUM_TYPES[node["attrs"]["acc_type"]]
    return tuple(names.items())


def nodes_in(graph):
    for node in (step["node"] for step in graph["steps"]):
        yield node
        for value in node["attrs"].values():
            if isinstance(value, dict) and "graph" in value:
                yield from nodes_in(value["graph"])


@pytest.mark.slow
def test_every_row_of_the_operator_table_has_a_case(standard):
    seen = {}
    for record in records(standard):
        if "node" in record and "rule" not in record:
            nodes, profile = [record["node"]], {frozenset(each) for each in record["profile"]}
        else:  # Only control flow and variables count here; other operators must stand alone.
            found = nodes_in(record["graph"]) if "graph" in record else ()
            nodes = [n for n in found if n["op"].startswith(("cond_if", "while", "variable"))]
            profile = None
        for node in nodes:
            operands = (dict.fromkeys(o["name"] for o in node[k]) for k in ("inputs", "outputs"))
            signature = (*map(" ".join, operands), " ".join(node["attrs"]))
            seen.setdefault((node["op"], *signature), {}).setdefault(type_names(node), []).append(
                profile
            )
    missing = []
    for row in ROWS:
        key = tuple(row[name].replace("...", "") for name in ("op", "inputs", "outputs", "attrs"))
        wanted = dict(word.split("=") for word in row["types"].split())
        profile = (
            {frozenset(each) for each in parse_profile(row["profiles"])}
            if row["profiles"]
            else set()
        )
        if not any(
            all(wanted.get(name, type) == type for name, type in names)
            and (profile in profiles or None in profiles)
            for names, profiles in seen.get(key, {}).items()
        ):
            missing.append(row)
    assert len(ROWS) >= 443 and missing == []


@pytest.mark.slow
def test_every_rule_is_broken_by_a_case_that_breaks_no_other(standard):
    catalog, broken = Catalog.open([]), Counter()
    for part in standard.parts:
        reader = standard.read(part)
        for index in range(part.cases):
            if "rule" in reader.record(index):
                case = reader.case(index)
                names = {each.name for each in case.subject.inputs}
                specs = sorted(catalog.definitions(case.op), key=lambda spec: len(spec.inputs))
                specs = [s for s in specs if names <= {each.name for each in s.inputs}]
                spec = next((s for s in specs if case.rule in s.rules), specs[0])
                try:
                    assert set(Binding.of(spec, case.subject).broken_rules()) == {case.rule}
                except Mismatch as error:
                    assert case.rule == f"{error.operand}_shape"
                broken[case.op, case.rule] += 1
    specs = [spec for spec in catalog.select([]) if isinstance(spec, OperatorSpec)]
    assert [(s.op, rule) for s in specs for rule in s.rules if not broken[s.op, rule]] == []


def test_a_case_has_two_data_sets_unless_nothing_can_vary(smoke):
    for case in cases_of(smoke):
        varies = any(each.value is None and 0 not in each.shape for each in case.subject.inputs)
        assert len(case.data) >= (0 if case.rule else 1 + varies), case.id
    assert any(isinstance(case.subject, Graph) for case in cases_of(smoke, "graph"))


def test_the_operator_page_is_right_about_each_spec_that_it_lists():
    text = (ROOT / "docs" / "operators.md").read_text()
    shown = set(re.findall(r"\(\.\./(specs/\S+?)\)", text))
    specs = Catalog.open([]).select([])
    files = {ROOT / name for name in shown}
    specs = [s for s in specs if s.place.path in files or getattr(s, "op", None) in LISTED]
    page = runpy.run_path(ROOT / "scripts" / "operator_page.py")["page"]
    assert "\n".join(page(specs)) + "\n" == text, "run: make docs"
