"""Witnesses for the faults that need views, several calls, threads or a shared buffer."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from threading import Barrier

import numpy as np

from tvcheck.backends.cpu import Cpu
from tvcore.model.types import Array

from .build import Witness, blank_outputs, case, constant, convolution, given, matmul, once, random


def _sliced(array: Array) -> Array:
    """Return the same values in rows that have gaps between them."""
    wide = np.zeros((*array.shape[:-1], array.shape[-1] + 3), array.dtype)
    wide[..., :-3] = array
    return wide[..., :-3]


def _all_sliced(backend: Cpu, witness: Witness) -> list[Array]:
    outputs = [_sliced(output) for output in blank_outputs(witness.node)]
    backend.prepare(witness.node)([_sliced(array) for array in witness.inputs], outputs)
    return outputs


def _transposed_input(backend: Cpu, witness: Witness) -> list[Array]:
    return once(backend, replace(witness, inputs=[np.asfortranarray(witness.inputs[0])]))


def _in_place(index: int, backend: Cpu, witness: Witness) -> list[Array]:
    inputs = [array.copy() for array in witness.inputs]
    backend.prepare(witness.node)(inputs, [inputs[index]])
    return [inputs[index]]


def _after_a_call_on_zeros(backend: Cpu, witness: Witness) -> list[Array]:
    kernel, outputs = backend.prepare(witness.node), blank_outputs(witness.node)
    kernel([np.zeros_like(array) for array in witness.inputs], outputs)
    kernel(witness.inputs, outputs)
    return outputs


def _after_a_like_max_pool(backend: Cpu, witness: Witness) -> list[Array]:
    window = {name: witness.node.attrs[name] for name in ("kernel", "stride", "pad")}
    once(backend, case("max_pool2d", given(witness.inputs[0]), nan_mode="PROPAGATE", **window))
    return once(backend, witness)


def _in_threads(backend: Cpu, witness: Witness) -> list[Array]:
    """Call one kernel from four threads at once, each with its own image."""
    kernel, barrier = backend.prepare(witness.node), Barrier(4)

    def work(factor: int) -> Array:
        results = []
        for _ in range(10):
            outputs = blank_outputs(witness.node)
            barrier.wait(timeout=10)
            kernel([witness.inputs[0] * factor, *witness.inputs[1:]], outputs)
            results.append(outputs[0])
        return np.stack(results)

    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(work, (1, -1, 2, -2)))


WITNESSES: dict[str, Witness] = {
    "product_lost_in_copy_of_sliced_output": matmul(
        random(1, 4, 5), random(1, 5, 6), scenario=_all_sliced
    ),
    "sliced_filter_bound_without_its_strides": convolution(
        "conv2d", (1, 5, 5, 4), (3, 3, 3, 4), scenario=_all_sliced
    ),
    "gathered_clamp_writes_dense_result": case(
        "clamp", random(4, 5), min_val=-1.0, max_val=1.0, nan_mode="PROPAGATE", scenario=_all_sliced
    ),
    "activation_of_permuted_view_is_zero": case("silu", random(3, 4), scenario=_transposed_input),
    "threaded_axpy_repeats_whole_update": case(
        "add", random(91, 91), random(91, 91), scenario=partial(_in_place, 0)
    ),
    "staged_gate_overwrites_aliased_factor": case(
        "swiglu", random(2, 8), random(2, 8), scenario=partial(_in_place, 1)
    ),
    "cached_descriptor_keeps_first_input_buffer": case(
        "exp", random(8), scenario=_after_a_call_on_zeros
    ),
    "single_row_update_position_frozen": case(
        "scatter",
        random(1, 4, 8),
        given([[2]], "int32"),
        random(1, 1, 8),
        scenario=_after_a_call_on_zeros,
    ),
    "pool_program_key_omits_kind_of_pool": case(
        "avg_pool2d",
        random(1, 4, 4, 2),
        constant([0], "float32"),
        constant([0], "float32"),
        kernel=[2, 2],
        stride=[2, 2],
        pad=[0] * 4,
        acc_type="float32",
        scenario=_after_a_like_max_pool,
    ),
    "creators_scratchpad_serves_every_thread": convolution(
        "conv2d", (1, 5, 5, 2), (2, 3, 3, 2), scenario=_in_threads
    ),
}
