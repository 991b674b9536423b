"""Wrong rope kernels."""

from typing import Any

import numpy as np

from .arrays import case, github, noise, power_of_two, put, through
from .family import BF16, F16, F32, Array, Attrs, Call, Case, Family


class Rope(Call):
    def __init__(self, inputs: list[Array], attrs: Attrs) -> None:
        super().__init__(inputs, attrs)
        self.batch, self.tokens, self.heads, self.depth = self.shape
        self.x: Array = inputs[0].astype(F32)
        self.cos: Array = inputs[1].astype(F32)[:, :, None]
        self.sin: Array = inputs[2].astype(F32)[:, :, None]
        self.pairs: int = self.cos.shape[-1]
        self.turned = 2 * self.pairs
        self.interleaved = bool(attrs["interleaved"])
        self.first = slice(0, self.turned, 2) if self.interleaved else slice(self.pairs)
        self.second = (
            slice(1, self.turned, 2) if self.interleaved else slice(self.pairs, self.turned)
        )

    def right(self) -> Array:
        a, b, y = self.x[..., self.first], self.x[..., self.second], self.x.copy()
        y[..., self.first] = a * self.cos - b * self.sin
        y[..., self.second] = a * self.sin + b * self.cos
        return y

    def with_tables_at(self, index: Any) -> Array:
        self.cos, self.sin = self.cos[index], self.sin[index]
        return self.right()


def turn(
    shape: tuple[int, ...], turned: int, dtype: np.dtype[Any] = F32, interleaved: bool = False
) -> Case:
    angles = 2 * noise(*shape[:2], turned // 2, seed=1)
    return case(dtype, noise(*shape), np.cos(angles), np.sin(angles), interleaved=interleaved)


ROPE = Family("rope", Rope)
fault = ROPE.fault


@fault(github("vllm-project/vllm-ascend/issues/12723"), lambda: turn((1, 2, 1, 192), 192))
def sines_start_at_padded_half(c: Rope) -> Array | None:
    """Over 64 split-half pairs that are no power of two read their sines at a padded offset."""
    shift = power_of_two(c.pairs) - c.pairs
    if not c.interleaved and c.pairs > 64 and shift:
        c.sin = put(np.roll(c.sin, -shift, axis=-1), np.s_[..., -shift:], 0)
        return c.right()
    return None


@fault(github("microsoft/onnxruntime/pull/26390"), lambda: turn((1, 2, 1, 32), 32, F16, True))
def tables_step_by_element(c: Rope) -> Array | None:
    """Interleaved float16 vectors advance through the tables by elements, not by pairs."""
    if c.interleaved and c.dtype == F16 and c.pairs >= 16:
        pair = np.arange(c.pairs)
        return c.with_tables_at(np.s_[..., (pair + pair // 8 * 8) % c.pairs])
    return None


@fault(github("ml-explore/mlx/issues/3795"), lambda: turn((2, 1, 2, 8), 8))
def decode_shares_position(c: Rope) -> Array | None:
    """With one token, every batch entry turns by the first entry's angles."""
    return c.with_tables_at(np.s_[:1]) if c.tokens == 1 and c.batch > 1 else None


@fault(github("XPU-Forces/mojo_opset/pull/253"), lambda: turn((1, 3, 1, 16), 8, F32, True))
def table_pitch_from_depth(c: Rope) -> Array | None:
    """In a partial interleaved turn, the tables' rows are taken to be D / 2 apart."""
    if c.interleaved and c.turned < c.depth:
        start = np.arange(c.batch * c.tokens)[:, None] * (c.depth // 2)
        index = (start + np.arange(c.pairs)).reshape(c.cos.shape)
        c.cos, c.sin = c.cos.take(index, mode="wrap"), c.sin.take(index, mode="wrap")
        return c.right()
    return None


@fault("class: the whole size for the partial one", lambda: turn((1, 2, 1, 16), 8, BF16))
def partner_is_half_a_head_away(c: Rope) -> Array | None:
    """In bfloat16, a partial split-half turn pairs i with i + D / 2."""
    if c.dtype == BF16 and not c.interleaved and c.turned < c.depth:
        c.second = slice(c.depth // 2, c.depth // 2 + c.pairs)
        return c.right()
    return None


@fault("class: a copy sized by the wrong extent", lambda: turn((1, 2, 1, 32), 8))
def copied_part_cut_short(c: Rope) -> Array | None:
    """At most R elements after the turned part are copied, and the rest stay zero."""
    return put(c.right(), np.s_[..., 2 * c.turned :], 0) if c.depth > 2 * c.turned else None


@fault("class: a tail that differs from the body", lambda: turn((1, 2, 1, 20), 20))
def tail_reads_updated_element(c: Rope) -> Array | None:
    """Pairs after the vectors of 8 compute their second element from the new first one."""
    if c.pairs > 8 and c.pairs % 8:
        y, tail = c.right(), np.s_[..., c.pairs // 8 * 8 :]
        y[..., c.second][tail] = (y[..., c.first] * c.sin + c.x[..., c.second] * c.cos)[tail]
        return y
    return None


@fault("class: a partial tile of heads", lambda: turn((1, 2, 14, 8), 8))
def leftover_heads_not_turned(c: Rope) -> Array | None:
    """More than 8 heads go four at a time, and those left over are copied."""
    if c.heads > 8 and c.heads % 4:
        rest = np.s_[:, :, c.heads // 4 * 4 :]
        return put(c.right(), rest, c.x[rest])
    return None


@fault("class: a position held in a narrow type", lambda: turn((1, 2060, 1, 4), 4, F16))
def position_rounded_to_type(c: Rope) -> Array | None:
    """A token's index passes through float16, which cannot hold odd ones past 2048."""
    if c.dtype == F16 and c.tokens > 2049:
        position = np.minimum(through(np.arange(c.tokens), F16), c.tokens - 1)
        return c.with_tables_at(np.s_[:, position.astype(np.intp)])
    return None


@fault("class: a block clipped to its largest size", lambda: turn((1, 1, 64, 256), 256))
def block_covers_4096_pairs(c: Rope) -> Array | None:
    """A token's block turns at most 4096 pairs, and later heads are copied."""
    if c.heads * c.pairs > 4096:
        rest = np.s_[:, :, 4096 // c.pairs :]
        return put(c.right(), rest, c.x[rest])
    return None


@fault("class: a table in a narrower type", lambda: turn((1, 4, 2, 64), 64))
def tables_cached_in_bfloat16(c: Rope) -> Array | None:
    """For float32 with several heads, the shared copy of the tables is bfloat16."""
    if c.dtype == F32 and c.heads > 1:
        c.cos, c.sin = through(c.cos, BF16), through(c.sin, BF16)
        return c.right()
    return None
