"""Turns an expression's value into what a kernel's parameter takes."""

import re
import struct
from typing import Any, NamedTuple

import pyopencl as cl

from tvcheck.backends.opencl.user_kernels.tensors import Base, Tensor
from tvcheck.backends.opencl.user_kernels.transfer import Transfer
from tvcore.userfiles.node_expression import Names, NodeExpression

_CODES = {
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
NUMBER_TYPE = re.compile(f"({'|'.join(_CODES)})(2|3|4|8|16)?")
_SPACES = cl.kernel_arg_address_qualifier


class Parameter(NamedTuple):
    """As the kernel declares it. `space` is an address qualifier, and `type` has no star."""

    name: str
    space: int
    type: str


class Argument(NamedTuple):
    expression: NodeExpression
    # For a parameter whose type is a typedef, which drivers do not resolve.
    type: str = ""

    def bind(self, parameter: Parameter, names: Names, transfer: Transfer) -> Any:
        value = self.expression(names)
        if parameter.space == _SPACES.LOCAL:
            if not isinstance(value, int) or value < 1:
                self.expression.fail(f"{parameter.name} is local, so give its size in bytes")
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
        if is_pointer and not isinstance(value, list):
            self.expression.fail(f"{parameter.name} is a pointer; check the order of args")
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
            packed = struct.pack(f"={count}{_CODES[match[1]]}", *values)
        except (struct.error, OverflowError):
            shown = values[0] if len(values) == 1 else values
            self.expression.fail(
                f"{shown!s:.80} does not fit {name} {parameter.name}; correct it, or narrow `when`"
            )
        # A vector of three takes the room of four.
        return packed + bytes(len(packed) // 3 if count == 3 and not is_pointer else 0)
