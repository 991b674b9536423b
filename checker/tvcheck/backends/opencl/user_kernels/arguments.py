"""Turns an expression's value into what a kernel's parameter takes."""

import re
import struct
from typing import Any, NamedTuple

import pyopencl as cl

from tvcheck.backends.opencl.user_kernels.images import IMAGE_AXES, sampler
from tvcheck.backends.opencl.user_kernels.tensors import CHANNELS, Base, Pixels, Tensor, image
from tvcheck.backends.opencl.user_kernels.transfer import Transfer
from tvcore.userfiles.node_expression import Names, NodeExpression

NUMBER_CODES = {
    "char": "b",
    "uchar": "B",
    "short": "h",
    "ushort": "H",
    "int": "i",
    "uint": "I",
    "long": "q",
    "ulong": "Q",
    "half": "e",
    "float": "f",
    "double": "d",
}
NUMBER_TYPE = re.compile(f"({'|'.join(NUMBER_CODES)})(2|3|4|8|16)?")
_SPACES = cl.kernel_arg_address_qualifier


class Parameter(NamedTuple):
    """As the kernel declares it. `space` is an address qualifier, and `type` has no star."""

    name: str
    space: int
    type: str
    # Whether it is an image that the kernel may write.
    is_written: bool

    @property
    def is_local(self) -> bool:
        return self.space == _SPACES.LOCAL


class Argument(NamedTuple):
    expression: NodeExpression
    # For a parameter whose type is a typedef, which drivers do not resolve.
    type: str
    # Whether it is a list, with a value for each of several parameters.
    is_spread: bool

    def values(self, names: Names) -> list[Any]:
        value = self.expression(names)
        if not self.is_spread:
            return [value]
        if not isinstance(value, list):
            self.expression.fail(f"{value!s:.80} is no list, so leave out the *")
        return value

    def suited(self, value: Any, parameter: Parameter) -> Any:
        """A tensor serves as an image if it is stored as one, with its channels last."""
        axes = IMAGE_AXES.get(parameter.type)
        if axes is None and isinstance(value, Pixels):
            self.expression.fail(f"{parameter.name} is no image; check the order of args")
        if axes is None or isinstance(value, Pixels):
            return value
        if not isinstance(value, Tensor):
            self.expression.fail(f"{parameter.name} is an image; check the order of args")
        if len(shape := value.stored_shape) != axes + 1 or shape[-1] not in CHANNELS or 0 in shape:
            self.expression.fail(
                f"{parameter.name} is an {parameter.type}, and {list(shape)} is not its shape with "
                "1, 2 or 4 channels last; state a layout, or write image(tensor, width, height)"
            )
        return image(value, *shape[-2::-1])

    def bind(self, value: Any, parameter: Parameter, transfer: Transfer) -> Any:
        """Return what `set_arg` takes for one of its values."""
        try:
            if parameter.type == "sampler_t":
                return sampler(transfer.context, value if isinstance(value, list) else [value])
            if isinstance(value, Pixels):
                return transfer.image(value, parameter.type, parameter.is_written)
        except ValueError as error:
            self.expression.fail(f"for {parameter.name}, {error}")
        if parameter.is_local:
            if not isinstance(value, int) or not 1 <= value < 2**32:
                problem = f"{parameter.name} is local, so give its size in bytes, at least 1"
                self.expression.fail(f"{problem}; in one case this is {value!s:.40}")
            return cl.LocalMemory(value)
        is_pointer = parameter.space != _SPACES.PRIVATE
        if isinstance(value, Tensor | Base):
            if not is_pointer:
                self.expression.fail(
                    f"{parameter.name} is no pointer; check the order of args, "
                    "or pass a field, such as size or value[0]"
                )
            if isinstance(value, Base):
                return transfer.base(value.array)
            return transfer.first_element(value.placed())
        if is_pointer and value is None:
            return None
        if is_pointer and not isinstance(value, list):
            self.expression.fail(
                f"{parameter.name} is a pointer; check the order of args, or give null for none"
            )
        packed = self._pack(value if isinstance(value, list) else [value], parameter, is_pointer)
        return transfer.constant(packed) if is_pointer else packed

    def _pack(self, values: list[Any], parameter: Parameter, is_pointer: bool) -> bytes:
        name = self.type or parameter.type
        if not (match := NUMBER_TYPE.fullmatch(name)):
            self.expression.fail(
                f"{parameter.name} has the type {name}; if that is a typedef, "
                f'say what it stands for, as in "int: {self.expression.text}"'
            )
        count = len(values) if is_pointer else int(match[2] or 1)
        try:
            packed = struct.pack(f"={count}{NUMBER_CODES[match[1]]}", *values)
        except (struct.error, OverflowError):
            shown = values if len(values) != 1 else "null" if values[0] is None else values[0]
            self.expression.fail(
                f"{shown!s:.80} does not fit {name} {parameter.name}; correct it, or narrow `when`"
            )
        # A vector of three takes the room of four.
        return packed + bytes(len(packed) // 3 if count == 3 and not is_pointer else 0)
