"""Convolutions that state layouts. They need only NumPy, so a reproducer can run them alone."""
# ruff: noqa: RUF012

import ctypes

import numpy as np


def address(array):
    return array.ctypes.data


class Planar:
    """A convolution on NCHW tensors, with OIHW weights."""

    modes = {"plain", "repeat", "concurrent", "strided", "views"}
    layouts = {"input": "N C H W", "weight": "OC IC H W", "output": "N, OC, OH, OW"}

    def prepare(self, node):
        if node.op != "conv2d":
            raise NotImplementedError
        return lambda inputs, outputs: self.run(*inputs, *outputs)

    def run(self, x, weight, out):
        out[...] = self.compute(x, weight)

    def compute(self, x, weight):
        windows = np.lib.stride_tricks.sliding_window_view(x, weight.shape[2:], (2, 3))
        return np.einsum("nchwij,ocij->nohw", windows, weight)


class SkipsLastColumn(Planar):
    def run(self, x, weight, out):
        out[..., :-1] = self.compute(x, weight)[..., :-1]


class AssumesDenseRows(Planar):
    def run(self, x, weight, out):
        ctypes.memmove(address(out), self.compute(x, weight).tobytes(), out.nbytes)


class Blocked(Planar):
    """A pointwise convolution on NC4HW4 tensors. It reads and writes whole blocks, as MNN does."""

    layouts = {
        "input": "N C/4 H W C%4; pad=0",
        "weight": "OC/4 IC/4 (H W IC%4) OC%4; pad=0",
        "output": "N C/4 H W C%4",
    }

    def compute(self, x, weight):
        return np.einsum("nbhwi,abio->nahwo", x, weight)


class StoresPastTheEnd(Blocked):
    """It stores one block too many."""

    def run(self, x, weight, out):
        super().run(x, weight, out)
        ctypes.memset(address(out) + out.nbytes, 0, 16)


class Masked(Blocked):
    """The other convention: it neither uses nor writes a lane that holds no channel."""

    layouts = {
        "input": "N C/4 H W C%4; pad=any",
        "weight": "OC/4 IC/4 (H W IC%4) OC%4",
        "output": "N C/4 H W C%4; pad=kept",
    }

    def prepare(self, node):
        super().prepare(node)
        outs, _, _, ins = node.inputs[1].shape

        def kernel(inputs, outputs):
            x, weight = inputs
            for o in range(outs):
                terms = (
                    x[:, i // 4, ..., i % 4] * weight[o // 4, i // 4, i % 4, o % 4]
                    for i in range(ins)
                )
                outputs[0][:, o // 4, ..., o % 4] = sum(terms)

        return kernel
