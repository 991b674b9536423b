"""Copies arrays into images and back, and makes samplers."""

from typing import Any

import numpy as np
import pyopencl as cl

from tvcheck.backends.opencl.user_kernels.poison import Poison
from tvcheck.backends.opencl.user_kernels.tensors import Pixels
from tvcheck.results.outcome import UnsupportedMode
from tvcore.errors import unknown

_OBJECTS = cl.mem_object_type
# For each type of parameter: its memory object, and the device's limit on each of its sizes.
_KINDS = {
    "image1d_t": (_OBJECTS.IMAGE1D, ["image2d_max_width"]),
    "image1d_buffer_t": (_OBJECTS.IMAGE1D_BUFFER, ["image_max_buffer_size"]),
    "image1d_array_t": (_OBJECTS.IMAGE1D_ARRAY, ["image2d_max_width", "image_max_array_size"]),
    "image2d_t": (_OBJECTS.IMAGE2D, ["image2d_max_width", "image2d_max_height"]),
    "image2d_array_t": (
        _OBJECTS.IMAGE2D_ARRAY,
        ["image2d_max_width", "image2d_max_height", "image_max_array_size"],
    ),
    "image3d_t": (
        _OBJECTS.IMAGE3D,
        ["image3d_max_width", "image3d_max_height", "image3d_max_depth"],
    ),
}
IMAGE_AXES = {kind: len(limits) for kind, (_, limits) in _KINDS.items()}
_ORDERS = {1: "R", 2: "RG", 4: "RGBA"}
_CHANNEL_TYPES = {
    "float32": "FLOAT",
    "float16": "HALF_FLOAT",
    "bool": "UNSIGNED_INT8",
    **{f"int{bits}": f"SIGNED_INT{bits}" for bits in (8, 16, 32)},
    **{f"uint{bits}": f"UNSIGNED_INT{bits}" for bits in (8, 16, 32)},
}
# Pixels, past the end of each axis.
_GUARD = 4
_SAMPLER_WORDS = {
    "CLK_NORMALIZED_COORDS_FALSE": (0, False),
    "CLK_NORMALIZED_COORDS_TRUE": (0, True),
    **{
        f"CLK_ADDRESS_{mode}": (1, getattr(cl.addressing_mode, mode))
        for mode in ("NONE", "CLAMP", "CLAMP_TO_EDGE", "REPEAT", "MIRRORED_REPEAT")
    },
    "CLK_FILTER_NEAREST": (2, cl.filter_mode.NEAREST),
    "CLK_FILTER_LINEAR": (2, cl.filter_mode.LINEAR),
}


class Image:
    """The device's copy of some pixels. A ValueError says why there can be none.

    With `guard`, the image is made larger, since most drivers drop a write outside one in silence.
    """

    def __init__(
        self, queue: cl.CommandQueue, pixels: Pixels, kind: str, guard: Poison | None, number: int
    ) -> None:
        self._queue, self._pixels = queue, pixels
        target, limit_names = _KINDS[kind]
        if len(pixels.sizes) != len(limit_names):
            raise ValueError(f"an {kind} has {len(limit_names)} sizes")
        limits = [getattr(queue.device, name) for name in limit_names]
        if any(size > most for size, most in zip(pixels.sizes, limits, strict=True)):
            raise UnsupportedMode(f"{pixels} is larger than the device allows")
        more = _GUARD if guard else 0
        self._sizes = tuple(min(n + more, m) for n, m in zip(pixels.sizes, limits, strict=True))
        self._host = np.empty((*self._sizes[::-1], pixels.channels), pixels.array.dtype)
        if guard:
            self._host.reshape(-1).view(np.uint8)[:] = guard.memory(self._host.nbytes, number)
        self._inside = tuple(map(slice, pixels.sizes[::-1]))
        self._host[self._inside] = pixels.array.reshape(*pixels.sizes[::-1], -1)
        self.handle = self._create(target)

    def copy_back(self) -> str:
        """Copy the pixels into their array, and return what has changed outside them."""
        after, array = np.empty_like(self._host), self._pixels.array
        origin = (0,) * len(self._sizes)
        cl.enqueue_copy(self._queue, after, self.handle, origin=origin, region=self._sizes)
        array[...] = after[self._inside].reshape(array.shape)
        is_changed = (after.view(np.uint8) != self._host.view(np.uint8)).any(axis=-1)
        is_changed[self._inside] = False
        if not is_changed.any():
            return ""
        first = tuple(np.argwhere(is_changed)[0][::-1].tolist())
        size = " x ".join(map(str, self._pixels.sizes))
        return f"overrun: a write at ({', '.join(map(str, first))}), outside {self._pixels}, {size}"

    def _create(self, target: cl.mem_object_type) -> cl.Image:
        context, flags = self._queue.context, cl.mem_flags.READ_WRITE
        order, dtype = _ORDERS[self._pixels.channels], self._host.dtype.name
        form = dtype in _CHANNEL_TYPES and cl.ImageFormat(
            getattr(cl.channel_order, order), getattr(cl.channel_type, _CHANNEL_TYPES[dtype])
        )
        if not form or form not in cl.get_supported_image_formats(context, flags, target):
            raise ValueError(f"the device has no such image with the channels {order} of {dtype}")
        copied = flags | cl.mem_flags.COPY_HOST_PTR
        if target == _OBJECTS.IMAGE1D_BUFFER:
            self._buffer = cl.Buffer(context, copied, hostbuf=self._host)
            return cl.create_image(context, flags, form, self._sizes, buffer=self._buffer)
        is_array = target in (_OBJECTS.IMAGE1D_ARRAY, _OBJECTS.IMAGE2D_ARRAY)
        return cl.create_image(
            context, copied, form, self._sizes, hostbuf=self._host, is_array=is_array
        )


def sampler(context: cl.Context, words: list[Any]) -> cl.Sampler:
    """Make a sampler from the words of OpenCL C. Any other raises ValueError."""
    settings: list[Any] = [False, cl.addressing_mode.NONE, cl.filter_mode.NEAREST]
    for word in map(str, words):
        if word not in _SAMPLER_WORDS:
            raise ValueError(unknown("sampler setting", word, _SAMPLER_WORDS))
        index, settings[index] = _SAMPLER_WORDS[word]
    return cl.Sampler(context, *settings)
