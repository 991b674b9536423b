"""A Triton kernel for tvcheck. Check it with `tvcheck` or `pytest`, and this file's name.

Without a GPU, it runs in Triton's interpreter.
"""

import torch
import triton
import triton.language as tl

import tvcheck


@triton.jit
def softmax_rows(x, y, rows, columns, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    column = tl.arange(0, COLUMNS)[None, :]
    offsets, inside = row * columns + column, (row < rows) & (column < columns)
    values = tl.load(x + offsets, mask=inside, other=-float("inf")).to(tl.float32)
    weights = tl.exp(values - tl.max(values, axis=1, keep_dims=True))
    tl.store(y + offsets, weights / tl.sum(weights, axis=1, keep_dims=True), mask=inside)


# It has no parameter `dim`, so it gets only the cases that run along the last axis.
@tvcheck.kernel("softmax", when="x.shape[-1] <= 16384")
def softmax(x: torch.Tensor) -> torch.Tensor:
    x = x.contiguous()
    y = torch.empty_like(x)
    rows, columns = x.numel() // x.shape[-1], x.shape[-1]
    width = triton.next_power_of_2(columns)
    height = max(1024 // width, 1)
    softmax_rows[(triton.cdiv(rows, height),)](x, y, rows, columns, height, width)
    return y
