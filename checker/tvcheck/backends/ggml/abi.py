"""The structures and functions of ggml's C API that the backend uses."""

from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_bool,
    c_char,
    c_char_p,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint8,
    c_void_p,
)
from typing import Any

from tvcore.model.types import Shape

RANK = 4


class Tensor(Structure):
    """`ggml_tensor`. Its sizes `ne` and strides `nb` start from the last axis."""

    _fields_ = (
        ("type", c_int),
        ("buffer", c_void_p),
        ("ne", c_int64 * RANK),
        ("nb", c_size_t * RANK),
        ("op", c_int),
        ("op_params", c_int32 * 16),
        ("flags", c_int32),
        ("src", c_void_p * 10),
        ("view_src", c_void_p),
        ("view_offs", c_size_t),
        ("data", c_void_p),
        ("name", c_char * 1),  # Builds choose its length.
    )

    @property
    def shape(self) -> Shape:
        """The four sizes, in NumPy's order."""
        return tuple(self.ne)[::-1]

    @property
    def sources(self) -> list["Tensor"]:
        return [Tensor.from_address(address) for address in self.src if address]


class ContextParameters(Structure):
    _fields_ = (("mem_size", c_size_t), ("mem_buffer", c_void_p), ("no_alloc", c_bool))


class Feature(Structure):
    _fields_ = (("name", c_char_p), ("value", c_char_p))


TENSOR = POINTER(Tensor)
LOG = CFUNCTYPE(None, c_int, c_char_p, c_void_p)
_HANDLE = c_void_p

# Each function's result and parameters, by its name after `ggml_`. Operators are not listed.
BASE: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "commit": (c_char_p,),
    "log_set": (None, LOG, c_void_p),
    "type_name": (c_char_p, c_int),
    "op_desc": (c_char_p, TENSOR),
    "status_to_string": (c_char_p, c_int),
    "init": (_HANDLE, ContextParameters),
    "free": (None, _HANDLE),
    "tensor_overhead": (c_size_t,),
    "graph_overhead_custom": (c_size_t, c_size_t, c_bool),
    "new_tensor_4d": (TENSOR, _HANDLE, c_int, *[c_int64] * RANK),
    "get_name": (c_void_p, TENSOR),
    "get_first_tensor": (TENSOR, _HANDLE),
    "get_next_tensor": (TENSOR, _HANDLE, TENSOR),
    "nbytes": (c_size_t, TENSOR),
    "is_contiguous": (c_bool, TENSOR),
    "is_quantized": (c_bool, c_int),
    "flash_attn_ext_set_prec": (None, TENSOR, c_int),
    "mul_mat_set_prec": (None, TENSOR, c_int),
    "new_graph_custom": (_HANDLE, _HANDLE, c_size_t, c_bool),
    "build_forward_expand": (None, _HANDLE, TENSOR),
    "graph_n_nodes": (c_int, _HANDLE),
    "graph_node": (TENSOR, _HANDLE, c_int),
    "backend_reg_dev_count": (c_size_t, _HANDLE),
    "backend_reg_dev_get": (_HANDLE, _HANDLE, c_size_t),
    "backend_reg_get_proc_address": (c_void_p, _HANDLE, c_char_p),
    "backend_dev_name": (c_char_p, _HANDLE),
    "backend_dev_description": (c_char_p, _HANDLE),
    "backend_dev_backend_reg": (_HANDLE, _HANDLE),
    "backend_dev_init": (_HANDLE, _HANDLE, c_char_p),
    "backend_dev_buffer_type": (_HANDLE, _HANDLE),
    "backend_dev_supports_op": (c_bool, _HANDLE, TENSOR),
    "backend_buft_name": (c_char_p, _HANDLE),
    "backend_buft_is_host": (c_bool, _HANDLE),
    "backend_buft_get_alignment": (c_size_t, _HANDLE),
    "backend_buft_get_alloc_size": (c_size_t, _HANDLE, TENSOR),
    "backend_buft_alloc_buffer": (_HANDLE, _HANDLE, c_size_t),
    "backend_buffer_get_base": (c_void_p, _HANDLE),
    "backend_buffer_set_usage": (None, _HANDLE, c_int),
    "backend_buffer_clear": (None, _HANDLE, c_uint8),
    "backend_buffer_free": (None, _HANDLE),
    "backend_tensor_alloc": (c_int, _HANDLE, TENSOR, c_void_p),
    "backend_view_init": (c_int, TENSOR),
    "backend_tensor_set": (None, TENSOR, c_void_p, c_size_t, c_size_t),
    "backend_tensor_get": (None, TENSOR, c_void_p, c_size_t, c_size_t),
    "backend_graph_compute": (c_int, _HANDLE, _HANDLE),
}
REGISTRY: dict[str, tuple[Any, ...]] = {
    "backend_load_all_from_path": (None, c_char_p),
    "backend_reg_count": (c_size_t,),
    "backend_reg_get": (_HANDLE, c_size_t),
}
# What a device's library may offer by name, after `ggml_backend_`.
EXTENSIONS: dict[str, tuple[Any, ...]] = {
    "set_n_threads": (None, _HANDLE, c_int),
    "dev_get_extra_bufts": (POINTER(_HANDLE), _HANDLE),
    "get_features": (POINTER(Feature), _HANDLE),
}
