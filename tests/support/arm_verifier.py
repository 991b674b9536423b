"""Judges a result as Arm's runner does: by its verify library, against its model's float64 run."""

import json
import os
import subprocess
from dataclasses import dataclass, replace

import numpy as np
from tosa_tools.checker.verifier import VerifierLibrary
from tosa_tools.tosa_serializer.numpy_utils import load_npy

from arm_graphs import ReferenceRun, read_graph
from arm_tests import TOOLS

_LIBRARY = VerifierLibrary(TOOLS / "tosa_reference_model" / "libtosa_reference_verify_lib.so")
# How the library wants the types that NumPy lacks.
_VIEWS = {"BF16": "V2", "FP8E4M3": "V1", "FP8E5M2": "u1"}


class ModelRefused(Exception):
    """Arm's model gives no result for one of Arm's tests."""


@dataclass(frozen=True)
class Verifier:
    """For one output: Arm's compliance parameters, and its model's results."""

    rule: dict
    reference: np.ndarray
    bounds: np.ndarray | None

    @property
    def mode(self):
        return self.rule["mode"]

    def passes(self, actual):
        if actual.shape != self.reference.shape:
            return False
        if self.mode == "EXACT" and self.reference.dtype != np.float64:
            return np.array_equal(actual, self.reference)
        type = self.rule["data_type"]
        config = {"version": "1.2", "tensors": {"out": self.rule | {"shape": actual.shape}}}
        arrays = [
            None if each is None else np.asarray(each, order="C")
            for each in (self.reference, self.bounds, actual.view(_VIEWS.get(type, actual.dtype)))
        ]
        # `verify_data` would spend most of its time checking the configuration against a schema.
        tensors = [
            None if each is None else _LIBRARY._get_tensor_data("out", each, type)
            for each in arrays
        ]
        return _LIBRARY.tvf_verify_data(*tensors, json.dumps(config).encode())

    def element(self, place):
        """The verifier of one element, by its flat index. No statistics apply to one alone."""
        reference, bounds = (
            None if each is None else each.reshape(-1)[[place]]
            for each in (self.reference, self.bounds)
        )
        alone = Verifier(self.rule, reference, bounds)
        if self.mode == "DOT_PRODUCT":
            return alone.with_limits(s=0, variance_error_bound=1e300)
        return alone

    def with_limits(self, **limits):
        """With other limits on a dot product."""
        return replace(
            self, rule=self.rule | {"dot_product_info": self.rule["dot_product_info"] | limits}
        )


def run(test):
    """Our reference's run of a listed test, and Arm's verifier for each output."""
    with test.written() as folder:
        description = json.loads((folder / "desc.json").read_text())
        graph = read_graph(folder / description["tosa_file"])
        files = dict(zip(description["ifm_name"], description["ifm_file"], strict=True))
        inputs = [_load(folder / files[each.name], each) for each in graph.inputs]
        _run_model(folder)
        rules = description["meta"]["compliance"]["tensors"]
        files = dict(zip(description["ofm_name"], description["ofm_file"], strict=True))
        verifiers = []
        for output in graph.outputs:
            file = files[output.name]
            bounds = description["test_requirements"]["bounds_file_required"]
            verifiers.append(
                Verifier(
                    rules[output.name],
                    _load(folder / file, output),
                    np.load(folder / f"bounds_{file}") if bounds else None,
                )
            )
    return ReferenceRun(graph, inputs), verifiers


def _load(path, operand):
    array = load_npy(path, "INT4").astype(np.int8) if operand.type == "int4" else np.load(path)
    if array.dtype.kind in "Vu" and array.itemsize == operand.dtype.itemsize:
        array = array.view(operand.dtype)
    return array.reshape(operand.shape)


def _run_model(folder):
    done = subprocess.run(
        [TOOLS / "bin" / "tosa_reference_model", "--tosa_level=EIGHTK", "--precise_mode=1"],
        cwd=folder,
        # Without the first, the model attaches gdb to its own process at each error.
        env=os.environ | {"TOSA_MODEL_NO_BACKTRACE": "1", "OMP_NUM_THREADS": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise ModelRefused(f"status {done.returncode}: {done.stderr}")


def reference_passes(test):
    ours, verifiers = run(test)
    return all(each.passes(output) for each, output in zip(verifiers, ours.outputs, strict=True))
