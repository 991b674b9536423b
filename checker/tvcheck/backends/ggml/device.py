"""One of a build's devices: what it says that it supports, and where it computes."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from ctypes import CFUNCTYPE
from itertools import takewhile
from typing import Any

from tvcheck.backends.ggml.abi import EXTENSIONS, Tensor
from tvcheck.backends.ggml.library import Library
from tvcore.errors import UserError


class Device:
    def __init__(self, library: Library, name: str, threads: int, repacks: bool) -> None:
        self.library, self.api, self._threads = library, library.api, threads
        devices = library.devices()
        if not (matches := [known for known in devices if known.lower() == name.lower()]):
            offer = f"choose from: {', '.join(devices)}" if devices else "it has none"
            problem = f'--device: this build of ggml finds no device "{name}" here; {offer}'
            raise UserError("\n".join([problem, *library.problems]))
        self.name, self._handle = matches[0], devices[matches[0]]
        self.is_cpu = self.name == "CPU"
        self._group = self.api.backend_dev_backend_reg(self._handle)
        self.buffer_type = self.api.backend_dev_buffer_type(self._handle)
        list_extras = self._extension("dev_get_extra_bufts") if repacks else None
        self._extra_types = list(takewhile(bool, (list_extras and list_extras(self._handle)) or ()))
        self._idle = [self._new_stream()]

    def __str__(self) -> str:
        api, list_features = self.api, self._extension("get_features")
        features = takewhile(
            lambda row: row.name, list_features(self._group) if list_features else ()
        )
        traits = [api.backend_dev_description(self._handle), *(row.name for row in features)]
        extras = b", ".join(map(api.backend_buft_name, self._extra_types)).decode()
        return (
            f"ggml {self.library.version} ({api.commit().decode()}), {self.name} "
            f"({b' '.join(traits).decode(errors='replace')}), threads={self._threads}"
            + (f", weights in {extras} where it takes them" if extras else "")
        )

    def supports(self, operation: Tensor) -> bool:
        return bool(self.api.backend_dev_supports_op(self._handle, operation))

    def extra_type_for(self, weight: Tensor, product: Tensor) -> int | None:
        """Return the first extra buffer type that takes the weight, as llama.cpp picks it."""
        for buffer_type in self._extra_types:
            with ExitStack() as cleanup:
                weight.buffer = self.allocate(buffer_type, 0, cleanup)
                is_taken = self.supports(product)
                weight.buffer = None
            if is_taken:
                return int(buffer_type)
        return None

    def allocate(self, buffer_type: int, size: int, cleanup: ExitStack) -> int:
        if not (buffer := self.api.backend_buft_alloc_buffer(buffer_type, size)):
            raise MemoryError(f"ggml could not allocate {size} bytes on {self.name}")
        cleanup.callback(self.api.backend_buffer_free, buffer)
        return int(buffer)

    def require_success(self, status: int) -> None:
        if status:
            raise RuntimeError(self.api.status_to_string(status).decode())

    def compute(self, graph: int) -> None:
        with self._stream() as stream:
            self.require_success(self.api.backend_graph_compute(stream, graph))

    def leave_threads(self) -> None:
        """Compute on one thread from now on. A forked process lacks its parent's pool."""
        self._threads, self._idle = 1, []

    @contextmanager
    def _stream(self) -> Iterator[int]:
        """Lend a `ggml_backend`. It serves one caller at a time, and keeps its work buffer."""
        try:
            stream = self._idle.pop()
        except IndexError:
            stream = self._new_stream()
        try:
            yield stream
        finally:
            self._idle.append(stream)

    def _new_stream(self) -> int:
        if not (stream := self.api.backend_dev_init(self._handle, None)):
            raise UserError(f"--device: ggml could not start {self.name}")
        if set_threads := self._extension("set_n_threads"):
            set_threads(stream, self._threads)
        return int(stream)

    def _extension(self, name: str) -> Any:
        address = self.api.backend_reg_get_proc_address(
            self._group, f"ggml_backend_{name}".encode()
        )
        return CFUNCTYPE(*EXTENSIONS[name])(address) if address else None
