"""Each limit of docs/limits.md is met before much memory or work is spent."""

import resource

import pytest

from building import DOUBLING, tvgen, write_spec
from hardship import capped, room_for, run
from tiny_suites import ADD, write_suite

# A refusal takes under a second; without its limit, each of these would take minutes or gigabytes.
CAPS = [(room_for, 256 << 20), (capped, resource.RLIMIT_CPU, 10)]


def varying(*lines):
    return DOUBLING.replace("  N: [2, 3]\n", "".join(f"  {line}\n" for line in lines))


def deriving(*lines):
    return varying("N: [2, 3]") + "derive:\n" + "".join(f"  {line}\n" for line in lines)


def chain(first, link, length):
    return [first, *(link.format(this=k, last=k - 1) for k in range(1, length))]


ROWS = "{T: int32, U: [int8, int16, int32, bool], V: [int8, int16, int32, bool], W: [int8, bool]}"
DOCUMENTS = {
    "nesting": ("a: " + "[" * 500_000, "20 deep"),
    "nesting by aliases": (
        "\n".join(chain("a0: &a0 [1]", "a{this}: &a{this} [*a{last}]", 400)),
        "nested more than 20 deep",
    ),
    "values by aliases": (
        "\n".join(chain("a0: &a0 [1]", "a{this}: &a{this} [" + "*a{last}, " * 9 + "]", 15)),
        "more than 100,000 values",
    ),
    "text by aliases": (f"a: &a {'1' * 1900}\nb: [{'*a, ' * 90_000}]", "more than 1 MiB, aliases"),
}
SPECS = {
    "length": (varying("N: " + "1+" * 100_000 + "1"), "may have 2000 characters"),
    "depth": (varying("N: " + "-" * 1900 + "1"), "too deep"),
    "power": (varying("N: 9**9**9"), "1024 bits is the limit"),
    "shift": (varying("N: 1 << 10**12"), "1024 bits is the limit"),
    "list": (varying("N: range(10**10)"), "65536 values is the limit"),
    "loops": (
        varying("N: len([[sum(range(65536)) for a in range(256)] for b in range(256)])"),
        "500,000 steps is the limit",
    ),
    "many steps": (
        varying(f"N: len([[max({'a, ' * 600}) for a in range(256)] for b in range(256)])"),
        "500,000 steps is the limit",
    ),
    "factors": (
        varying("N: len([[factors(4294967291) for a in range(256)] for b in range(256)])"),
        "500,000 steps is the limit",
    ),
    "doubling": (
        deriving(*chain("a0: [1]", "a{this}: [a{last}, a{last}]", 60)).replace("T[N]", "T[*a59]"),
        "65536 values is the limit",
    ),
    "spreading": (
        deriving(*chain("a0: [1]", "a{this}: '[*a{last}, *a{last}]'", 60)).replace("N]", "*a59]"),
        "65536 values is the limit",
    ),
    "tensor in an expression": (varying("N: len(position([10**12], 0))"), "is the limit"),
    "values of a variable": (varying("N: 1..10**9"), "a range may have 1000 values"),
    "names": (deriving(*(f"a{k}: 1" for k in range(40_000))), "may define 1,000 names"),
    "variables": (varying("N: 1", *(f"a{k}: [1, 2]" for k in range(900))), "may vary 256 things"),
    "rows of types": (
        DOUBLING.replace("int32}", f"int32, {', '.join(f'U{k}: [i8, i16]' for k in range(40))}}}"),
        "256 rows of types",
    ),
    "cases for one pair": (varying("N: 1..1000", "M: 1..1000"), "more than 100,000 cases"),
    "pairs": (varying("N: 1", *(f"a{k}: 1..300" for k in range(200))), "over 1,000,000"),
    "stated cases": (
        DOUBLING.replace("{T: int32}", ROWS) + f"cases: [{'{N: 1}, ' * 9000}]",
        "more than 100,000 cases",
    ),
    "cross": (
        varying("N: 1..99", "A: 1..99", "B: 1..99") + "cover: [[N, A, B]]",
        "over 20,000 combinations",
    ),
    "tensor": (varying("N: 2**29 + 1"), "2,147,483,652 bytes, and the limit is 2 GiB"),
    "tensor in a graph": (
        "graph: wide\ntypes: {T: int32}\ninputs:\n  a: T[65536, 1]\n  b: T[1, 65536]\n"
        "steps:\n  - c = add(a, b) -> T[65536, 65536]\noutputs: c",
        "the limit is 2 GiB",
    ),
    "data set": (varying("N: 2**31").replace("int32", "int8"), "the limit is 4,294,967,296"),
}


@pytest.mark.parametrize("limit", [*DOCUMENTS, *SPECS])
def test_a_spec_past_a_limit_is_refused_at_its_place(tmp_path, limit):
    text, message = (DOCUMENTS | SPECS)[limit]
    spec = write_spec(tmp_path, text)
    done = run("tvgen", "build", spec, "-j1", "-o", tmp_path / "out", under=CAPS)
    assert (done.status, message in done.output) == (2, True), done.output
    assert done.output.startswith(f"{spec}:") and len(done.output) < 2500


@pytest.mark.parametrize(
    "name", ["spec.yaml", "tolerances.yaml", "expect.yaml", "tvcheck.toml", "vectors/manifest.json"]
)
def test_a_huge_file_is_refused_unread(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_suite(tmp_path / "vectors", [ADD])
    with (tmp_path / name).open("w") as file:
        file.truncate(1 << 34)
    option = [f"--{name.removesuffix('.yaml')}", name] if name.endswith(".yaml") else []
    words = ("tvgen", "lint", name) if "spec" in name else ("tvcheck", "--backend=cpu", *option)
    done = run(*words, under=CAPS)
    assert (done.status, done.output.startswith(name), "larger than" in done.output) == (2, 1, 1)


@pytest.mark.parametrize(("type", "size"), [("int8", 2**30), ("int32", 2**28)])
def test_tensors_of_a_gigabyte_are_within_the_limits(tmp_path, type, size):
    text = f"extends: bitwise_or\ncases: {{T: {type}, shape1: {size}, shape2: {size}}}"
    result = tvgen("list", write_spec(tmp_path, text), "-j1")
    assert result.stdout == f"bitwise_or/{type}/shape1={size},shape2={size}\n"


def test_a_build_that_runs_out_of_memory_says_so(tmp_path):
    spec = write_spec(tmp_path, varying("N: 2**28"))
    done = run("tvgen", "build", spec, "--tier=smoke", "-j1", "-o", tmp_path / "out", under=CAPS)
    assert (done.status, "out of memory" in done.output) == (2, True)
