"""Arm's official tests, listed as its conformance generator does and written only when wanted."""

import json
import math
import random
import re
import tempfile
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import tosa_tools.conformance
from semver import Version
from tosa_tools.conformance.tosa_cts_versions import get_matching_schema_version
from tosa_tools.conformance.tosa_verif_conformance_generator import DEFAULT_SEED, in_version
from tosa_tools.generator.tosa_test_gen import TosaTestGen
from tosa_tools.generator.tosa_test_select import TosaTestSelect, TosaTestSelectList
from tosa_tools.generator.tosa_verif_build_tests import parseArgs

from tvcore.model.interpreter import STRUCTURAL
from tvref.registry import references

TOOLS = Path(tosa_tools.conformance.__file__).parents[1]
PROFILES = ["tosa-pro-int", "tosa-pro-fp"]
EXTENSIONS = [
    f"tosa-ext-{name}"
    for name in (
        *("bf16", "controlflow", "doubleround", "dynamic", "fft", "fp8e4m3", "fp8e5m2"),
        *("inexactround", "int16", "int4", "shape", "variable"),
    )
]

_CONFIG = json.loads((TOOLS / "conformance" / "cts-config_v1.0.json").read_text())
_DATA_LIBRARY = TOOLS / "tosa_reference_model" / "libtosa_reference_generate_lib.so"
_SMALL_INPUTS = {
    "conv2d": "2,13,14,3",
    "conv3d": "2,5,7,8,2",
    "depthwise_conv2d": "2,13,14,3",
    "transpose_conv2d": "2,9,10,3",
}
_SMALL_WINDOWS = (
    "--tensor-dim-range 3,5 --conv-kernel 2,3 2,1,3 --max-conv-dilation 1 --max-conv-stride 2 "
    "--fp-values-range -max,max --allow-pooling-and-conv-oversizes"
)

OPERATORS = sorted(_CONFIG.keys() & (references().keys() | STRUCTURAL))


class _Generator(TosaTestGen):
    """Arm's generator edits its class's tables, as it expects a process for each batch."""

    def __init__(self, *args):
        tables = {name: each for name, each in vars(TosaTestGen).items() if name.isupper()}
        vars(self).update(_copied(tables, {}))
        super().__init__(*args)


def _copied(value, copies):
    """Dictionaries and lists anew, sharing what the originals share."""
    if isinstance(value, dict | list) and id(value) not in copies:
        copies[id(value)] = copy = value.copy()
        for key in value if isinstance(value, dict) else range(len(value)):
            copy[key] = _copied(value[key], copies)
    return copies.get(id(value), value)


@dataclass(frozen=True, eq=False)
class Listed:
    """A test that is chosen but not yet written."""

    generator: TosaTestGen
    test: TosaTestSelect

    @property
    def name(self):
        return str(self.test)

    @property
    def options(self):
        return self.test.testArgs.argsDict

    @property
    def types(self):
        return self.test.getArg("type"), self.options.get("out_type"), self.options.get("acc_type")

    @property
    def size(self):
        """Roughly the work that the model has to do."""
        sizes = [math.prod(map(int, shape)) for shape in self.test.testArgs.shapeList]
        products = int(self.options.get("dot_products", 0)) * int(self.options.get("ks", 0))
        scale = self.options["scale"] if self.name.startswith("resize") else (1, 1)
        growth = math.prod(map(int, scale[::2])) / math.prod(map(int, scale[1::2]))
        return max(products // 16, max(sizes, default=1) * max(growth, 1))

    @contextmanager
    def written(self):
        """The test's folder."""
        with tempfile.TemporaryDirectory() as folder:
            self.generator.basePath = folder
            assert self.generator.serializeTest(self.test.testArgs)
            yield Path(folder, self.generator.testPath)


def _version(op):
    """Shape operators first appear in the 1.1 draft."""
    return _CONFIG[op].get("from_version", "1.0.2")


def _common(op):
    options = ["--generate-lib-path", str(_DATA_LIBRARY), "--seed", str(DEFAULT_SEED)]
    if "random_const_inputs" in _CONFIG[op].get("support_for", ()):
        options.append("--random-const-inputs")
    return *options, "--tosa-version", _version(op)


def batches(op):
    """The command lines with which the conformance generator makes an operator's valid tests."""
    version = Version.parse(_version(op))
    chosen = {*PROFILES, *EXTENSIONS}
    for group in _CONFIG[op]["generation"].values():
        every, some = (set(group.get(key, ())) for key in ("supports_all", "supports_any"))
        if in_version(version, group) and every <= chosen and chosen & (every | some):
            selector = ["--test-selection-criteria", group.get("selector", "default")]
            for arguments in group["generator_args"]:
                yield (*_common(op), *selector, *arguments)


@cache
def listed(op, batch):
    args = parseArgs(list(batch))
    generator = _Generator(args, get_matching_schema_version(args.tosa_version_str).version)
    tests = TosaTestSelectList(_CONFIG, selectionCriteria=args.selection_criteria)
    filters = args.target_shapes, args.target_ranks, args.target_dtypes
    for name in generator.TOSA_OP_LIST:
        if re.match(_CONFIG[op].get("gen_filter", f"{op}$"), generator.getOperatorNameStr(name)):
            for each in generator.genOpTestList(name, *filters, testType="positive"):
                tests.add(TosaTestSelect(each))
    selection = tests.select(generator.testSelect_rng, PROFILES, EXTENSIONS)
    return [Listed(generator, test) for test in selection]


def official(op):
    return list({each.name: each for batch in batches(op) for each in listed(op, batch)}.values())


def quick(op):
    """Tests of every type that are soon listed and run.

    Arm's convolutions are neither, so its generator is asked for smaller ones.
    """
    if op in _SMALL_INPUTS:
        small = ("--target-shape", _SMALL_INPUTS[op], *_SMALL_WINDOWS.split())
        return listed(op, (*_common(op), "--test-selection-criteria", "default", *small))
    if "fft" in op:
        return official(op)
    usual = [each for each in batches(op) if "--level-8k-sizes" not in each]
    first = {each[each.index("--target-dtype") + 1]: each for each in reversed(usual)}
    return [test for batch in first.values() for test in listed(op, batch)]


def sample(tests, cap, kind=lambda test: test.test.isSpecialTest(), most_size=math.inf):
    """Up to `cap` tests of each type, with each `kind` taking its turn. Large ones come last."""
    groups = defaultdict(lambda: defaultdict(list))
    for test in random.Random(0).sample(tests, len(tests)):
        groups[test.types][kind(test)].append(test)
    for kinds in groups.values():
        turns = [
            (turn, test)
            for alike in kinds.values()
            for turn, test in enumerate(sorted(alike, key=lambda each: max(each.size, most_size)))
        ]
        yield from (test for _, test in sorted(turns, key=lambda pair: pair[0])[:cap])
