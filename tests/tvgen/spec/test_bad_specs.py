import pytest

from building import DOUBLING, build, cases_of, tvgen, write_spec

# What is replaced in the spec, with what, the line and column blamed, and a part of the message.
MISTAKES = {
    "misspelt key": ("vary:", "varry:", "4:1", 'did you mean "vary"?'),
    "unknown operator": ("op: add", "op: addd", "1:5", 'did you mean "add"?'),
    "unknown type": ("T: int32", "T: int33", "3:9", 'did you mean "int32"?'),
    "unknown name": ("output: T[N]", "output: T[N, M]", "10:16", 'unknown name "M"'),
    "key given twice": ("N: [2, 3]", "N: [2, 3]\n  N: [4]", "6:3", "first on line 5"),
    "missing key": ("accuracy: exact\n", "", "1:1", '"accuracy" is missing'),
    "tab": ("  N: [2, 3]", "\tN: [2, 3]", "5:1", "use spaces, not tabs"),
    "no-break space": ("op: add", "op:\xa0add", "2:6", "has a no-break space"),
    "fence": ("op: add", "```yaml\nop: add", "1:1", "remove the lines of ```"),
    "comma in braces": ("  N: [2, 3]", "  N: {values: max(2, 3)}", "5:22", "put quotes"),
    "base 60": ("[2, 3]", "1:3", "5:6", "a range as 1..3"),
    "no eval": ("[2, 3]", "__import__('os').getpid()", "5:6", "not part of the spec language"),
    "attribute": ("[2, 3]", "().__class__", "5:6", "not part of the spec language"),
    "huge power": ("[2, 3]", "9**9**9", "5:6", "1024 bits is the limit"),
    "huge range": ("[2, 3]", "1..10**9", "5:6", "a range may have 1000 values"),
    "huge list": ("[2, 3]", '"[1] * 10**9"', "5:7", "65536 values is the limit"),
    "huge tensor": ("[2, 3]", "[10**10]", "1:1", "make its sizes smaller"),
    "size of zero": ("[2, 3]", "[0]", "7:11", "at least 1"),
    "circle": ("[2, 3]", "[N]", "5:6", "break the circle"),
    "empty range": ("input1: -100..100", "input1: 5..4", "12:11", "widen it"),
    "undefined result": ("-100..100", "2**30..2**30", "1:1", "add limits"),
    "wrong output": ("output: T[N]", "output: T[N + 1]", "10:11", "the reference gives the shapes"),
    "broken rule": ("accuracy", "rules:\n  even: N % 2 == 0\naccuracy", "15:9", 'rule "even"'),
    "missing ref": ("op: add", "op: add\nref: none.py:f", "2:6", "there is no file"),
    "missing base": ("op: add", "op: add\nextends: conv2", "2:10", 'did you mean "conv2d"?'),
    "extends itself": ("op: add", "op: add\nextends: other", "1:10", "break the circle"),
    "unknown pattern": ("accuracy", "data: [randm]\naccuracy", "14:8", 'did you mean "random"?'),
    "unknown profile": ("int32}", "int32, profile: PRO-IN}", "3:25", 'did you mean "PRO-INT"?'),
    "second document": ("accuracy: exact", "accuracy: exact\n---\nop: sub", "16:1", "of its own"),
}


@pytest.mark.parametrize("command", ["build", "lint"])
@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_wrong_spec_gives_place_and_remedy(tmp_path, monkeypatch, command, mistake):
    monkeypatch.chdir(tmp_path)
    old, new, place, message = MISTAKES[mistake]
    assert old in DOUBLING
    write_spec(tmp_path, "extends: spec\n", "other.yaml")
    write_spec(tmp_path, DOUBLING.replace(old, new))
    result = tvgen(command, "spec.yaml")
    assert result.exit_code == 2
    assert f".yaml:{place}: " in result.stderr
    assert message in result.stderr
    assert not (tmp_path / "vectors").exists()


def test_aliases_that_multiply_are_refused(tmp_path):
    lines = ["a0: &a0 [1, 1, 1, 1, 1, 1, 1, 1]"]
    lines += [f"a{k}: &a{k} [{', '.join([f'*a{k - 1}'] * 8)}]" for k in range(1, 12)]
    result = tvgen("lint", write_spec(tmp_path, "\n".join(lines)))
    assert (result.exit_code, "aliases counted in full" in result.stderr) == (2, True)


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    result = tvgen("lint", write_spec(tmp_path, DOUBLING + "#" * (1 << 20)))
    assert (result.exit_code, "larger than 1 MiB" in result.stderr) == (2, True)


def test_lint_reports_every_file(tmp_path):
    for name in ("a.yaml", "b.yml"):
        write_spec(tmp_path, DOUBLING.replace("vary", "very"), name)
    lines = tvgen("lint", tmp_path).stderr.splitlines()
    assert [line.split(":")[0] for line in lines] == [f"{tmp_path}/a.yaml", f"{tmp_path}/b.yml"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["build", "--op", "conv2"], 'did you mean "conv2d"?'),
        (["build", "no-such-folder"], "no such file or folder"),
        (["build", "--profile", "PRO-FLOAT"], "unknown profile"),
        (["build", "--op", "fft2d", "--profile", "PRO-INT"], "no case is left"),
        (["build", "--tile", "0"], "--tile"),
        (["show", "dim/int8/axis=9"], "tvgen list --op dim"),
        (["coverage", "nowhere"], "no such suite"),
    ],
)
def test_bad_arguments_exit_2(tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    result = tvgen(*words)
    assert (result.exit_code, message in result.stderr) == (2, True)


SAVED = {
    "crlf": DOUBLING.replace("\n", "\r\n").encode(),
    "byte-order mark": DOUBLING.encode("utf-8-sig"),
    "utf-16": DOUBLING.encode("utf-16"),
    "other spelling": DOUBLING.replace("int32", "I32").encode(),
    "one row without a list": DOUBLING.replace("\n  - {T", " {T").encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_spec_as_people_save_it_gives_the_same_cases(tmp_path, way):
    clean = build(tmp_path / "clean", write_spec(tmp_path, DOUBLING))
    path = tmp_path / "mes spécs" / "add.YML"
    path.parent.mkdir()
    path.write_bytes(SAVED[way])
    saved = build(tmp_path / "saved", path.parent)
    assert saved.parts == clean.parts
    assert len(cases_of(saved)) > 1
