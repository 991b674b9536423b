"""Products with quantised weights. Packing moves codes and scales, and changes no value."""

import numpy as np

from tvcheck.backends.ggml.abi import Tensor
from tvcheck.backends.ggml.graph import Graph, require
from tvcheck.backends.ggml.operators.registry import operator
from tvcore import Node
from tvcore.model.types import Array

# By the types of the weights and scales, and the block: ggml's type, and how many blocks it groups.
_FORMATS = {
    ("uint4", "float16", 32): ("Q4_0", 1),
    ("uint8", "float16", 32): ("Q8_0", 1),
    ("float4_e2m1", "float8_e8m0", 32): ("MXFP4", 1),
    ("float4_e2m1", "float8_e4m3", 16): ("NVFP4", 4),
}


@operator
def gguf_matmul(g: Graph, x: Array, weight: Array, *, format: str) -> Tensor:
    return g.product(g.blocks(format.lower(), weight, x.shape[1]), g.cast(g.rows(x), "f32"))


@operator
def block_matmul(
    g: Graph, x: Array, weight: Array, scales: Array, *zero_points: Array, block: int, node: Node
) -> Tensor:
    form = node.inputs[1].type, node.inputs[2].type, block
    require(form in _FORMATS, "type of {} with scales of {} for blocks of {}".format(*form))
    require(not zero_points, "type with zero points")
    format, group = _FORMATS[form]
    require(x.shape[1] % (block * group) == 0, "short blocks")
    codes: Array = weight.view(np.uint8).reshape(*scales.shape, block)
    heads: Array = np.ascontiguousarray(scales)[..., None].view(np.uint8)
    if format == "NVFP4":
        # Its scales have no sign, so the weights take it.
        codes, heads = codes ^ (heads >> 7 << 3), heads & 0x7F
    if format == "Q8_0":
        codes = codes ^ 0x80
    else:
        codes = codes[..., : block // 2] | codes[..., block // 2 :] << 4
    parts = [part.reshape(len(weight), scales.shape[1] // group, -1) for part in (heads, codes)]
    packed = np.ascontiguousarray(np.concatenate(parts, -1))
    return gguf_matmul(g, x, packed.reshape(len(weight), -1), format=format)
