from building import build, tvgen, write_spec

NARROW = """\
op: identity
types:
  - {T: float32}
vary:
  C: [4, 32]
inputs:
  input1: T[C]
outputs:
  output: T[C]
data:
  - one_nan: {input1: "where(position([C], 0) == 1, nan, random)"}
  - infinite: {input1: inf}
accuracy: exact
"""


def gaps(tmp_path, *words):
    build(tmp_path / "out", *words)
    lines = tvgen("coverage", tmp_path / "out").stdout.splitlines()
    return {
        subject: set(lines[at + 1].removeprefix("    lacks ").split(", "))
        for at, line in enumerate(lines)
        if line.startswith("  ") and not line.startswith("    ")
        for subject in line.strip().split("; ")
    }


def test_coverage_lists_what_the_tensors_lack(tmp_path):
    found = gaps(tmp_path, write_spec(tmp_path, NARROW), "--tile", "4")
    sizes = {"size 1", "size 3", "size 5", "size past 256", "size past 32768", "size past 65536"}
    assert found["input1, axis 0"] == sizes
    values = {"lowest", "highest", "+0", "-0", "-inf", "a subnormal", "NaN in every lane"}
    assert found["input1 as float32"] == values


def test_the_standard_tier_of_a_binary_operator_lacks_nothing(tmp_path):
    assert gaps(tmp_path, "--op", "maximum") == {}


def test_smoke_lacks_broadcast_patterns(tmp_path):
    assert gaps(tmp_path, "--op", "maximum", "--tier", "smoke")["broadcasting"]
