"""Whatever is read gives a value, or an error that says where. See also test_damaged_suites."""

import re
import struct
from pathlib import Path

import numpy as np
import pytest

from checking import check
from fuzzing import formula, garbled, rounds
from tiny_suites import ADD, CLAMP_NARROW
from tvcheck.backends.exec import runner
from tvcheck.backends.exec.backend import Exec
from tvcheck.backends.exec.frames import Frame
from tvcheck.backends.exec.messages import Hello
from tvcheck.backends.opencl.user_kernels.recipes import read_recipes
from tvcheck.backends.opencl.user_kernels.tensors import FIELDS, expression_of, names_of
from tvcheck.compare.known_failures import read_known_failures
from tvcheck.compare.tolerances import read_tolerances
from tvcore.errors import UserError
from tvcore.userfiles.document import Item, Place
from tvcore.userfiles.scope import Scope
from tvgen.language.functions import FUNCTIONS
from tvgen.language.reading import expression
from tvgen.spec.files import built_in_files
from tvgen.spec.loader import load_spec

PLACE = Place(Path("file.yaml"))
NUMBERS = ["0", "1", "-1", "3", "0.5", "1e400", "4294967291", "9" * 30, "true", "'a'", "[]"]
FORMS = [f"({{}} {sign} {{}})" for sign in "+ - * / // % < == in and or".split()]  # noqa: SIM905
FORMS += ["[{}, {}]", "{}[{}]", "{}[{}:{}]", "(-{})", "(not {})", "({} if {} else {})"]
WORDS = [*NUMBERS, *"{}[]():,*&!|>#'\"-.=\t\n", "..", "{}", "[[1]]", "*a", "&a ", "null", "\\0"]
WORDS += ['"\\e"', "é", "inf", "nan", "FP32", "f32", "bool", "shape", "tails", "types", "i", "²"]


def calls(names):
    return [f"{name}({', '.join(['{}'] * count)})" for name in names for count in (1, 2, 3)]


def ends_of(attempts):
    """How the attempts ended. An error must start with a place."""
    ends = set()
    for attempt, text in attempts:
        try:
            attempt(text)
            ends.add("read")
        except UserError as error:
            assert re.match(r".*\.yaml:\d+:\d+: ", str(error)), text
            ends.add("refused")
        except Exception as error:
            error.add_note(text)
            raise
    return ends


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_specs_expression():
    def work_out(text):
        names = {"shape": (2, 3), "x": np.array([[1.5, 0], [-2, 9]]), "k": np.array([1, 1])}
        scope = Scope(names)
        scope.seed = "seed"
        expression(Item(text, PLACE, PLACE), names)(scope)

    atoms = [*NUMBERS, "shape", "x", "k", "int8", "FP32", "nan"]
    forms = [*FORMS, "({} ** {})", "({} << {})", "[*{}]", "[{} for k in {}]"] * 4
    forms += [*calls(FUNCTIONS), "draw('random', int8, {})", "draw({}, {}, {}, {}, {})"]
    texts = (formula(rng, atoms, forms, rng.choice([1, 2, 3])) for rng in rounds(3000))
    assert ends_of((work_out, text) for text in texts) == {"read", "refused"}


def test_a_kernels_expression():
    names = names_of(CLAMP_NARROW.subject, [np.zeros(4, np.int8)] * 2)

    def work_out(text):
        expression_of(Item(text, PLACE, PLACE))(names)

    atoms = [*NUMBERS, "input", "inputs", "min_val", "nan_mode", "input.shape"]
    forms = [*FORMS, *(f"({{}}).{field}" for field in FIELDS)]
    forms += calls(["min", "len", "sum", "product", "ceil_div", "round_up", "with_rank", "image"])
    texts = [formula(rng, atoms, forms, rng.choice([1, 2, 3])) for rng in rounds(1500)]
    texts += [garbled(rng, rng.choice(texts) + " + 1", [*WORDS, "\0"]) for rng in rounds(1500)]
    assert ends_of((work_out, text) for text in texts) == {"read", "refused"}


def garbled_specs(count, names):
    for rng in rounds(count):
        text = built_in_files()[rng.choice(names)].read_text()
        yield garbled(rng, re.sub(r"(?m)^\s*(#|summary:).*\n", "", text), WORDS)


def test_a_spec_is_loaded(tmp_path):
    def load(text):
        (path := tmp_path / "mine.yaml").write_text(text)
        load_spec.cache_clear()
        load_spec(path)

    texts = garbled_specs(400, list(built_in_files()))
    assert ends_of((load, text) for text in texts) == {"read", "refused"}


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (read_tolerances, "exp: {ulp: 4}\nmatmul:\n  scale: 2\n  float16: {absolute: 1e-3}\n"),
        (read_known_failures, "- reason: why\n  op: [add, sub]\n  id: add/*\n  mode: plain\n"),
        (
            lambda path: read_recipes(path.parent),
            "entry: add\nop: add\ntypes: {output: [int8]}\nargs: [input1, int: output.size]\n"
            "global: [output.size // 2]\ndefines: {A: 1}\nmodes: inplace\nsource: mine.cl\n",
        ),
        (
            lambda path: read_recipes(path.parent),
            "op: add\ntypes: int8\nlet:\n  M, N: output.shape\nscratch:\n  s: int[M] = 0\n"
            "launches:\n- entry: add\n  args: s, null, *s.shape\n  global: M, N\n"
            "differences: {reason: a, source: b, where: isnan(input1.data)}\n",
        ),
    ],
    ids=["tolerances", "known failures", "recipe", "launches"],
)
def test_a_vendors_file(tmp_path, read, text):
    def load(text):
        (path := tmp_path / "mine.yaml").write_text(text)
        read(path)

    (tmp_path / "mine.cl").touch()
    texts = (garbled(rng, text, WORDS) for rng in rounds(400))
    assert ends_of((load, text) for text in texts) == {"read", "refused"}


def test_a_runner_that_answers_anything_in_sound_frames_never_passes(monkeypatch):
    """The frames themselves are fuzzed with the protocol's own tests."""

    class Connection:
        def __init__(self, *_):
            self.close = self.read_output = lambda *_: None
            self.greet = lambda: Hello(frozenset({"plain"}), 1, "", "")

        def exchange(self, request, payload, most):
            sent = b"".join(payload)
            fields = rng.choices([0, 1, 2, 3, 2**31], k=rng.randrange(7))
            replies = [b"", sent, rng.randbytes(most % 4096), struct.pack("<I", 0) * 200]
            reply = rng.choice([*replies, struct.pack(f"<{len(fields)}I", *fields)])[:most]
            return Frame(rng.choice([129] * 9 + [0, 130, 131, 132]), 0, memoryview(reply))

    monkeypatch.setattr(runner, "Connection", Connection)
    statuses = set()
    for rng in rounds(400):
        outcome = check(Exec("runner"), ADD, rng.choice(["plain", "repeat", "strided", "validate"]))
        assert outcome.status != "crash" or "the runner" in outcome.message
        statuses.add(outcome.status)
    assert statuses == {"crash", "fail", "unsupported"}
