"""Finds a build's shared libraries, loads them, and refuses one that the backend cannot drive."""

import atexit
import ctypes
import os
import re
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from tvcheck.backends.ggml import abi
from tvcore.errors import UserError

# Before this, flash attention took only padded masks, and several operators were missing.
_OLDEST = (0, 9, 5)
# Where CMake leaves the libraries: in llama.cpp's build, in an installation, and in ggml's build.
_FOLDERS = (".", "bin", "lib", "lib64", "src")
_ENDING = ".dylib" if sys.platform == "darwin" else ".so"
# ggml does not say how many types it has. Only builds with fewer answer "NONE" past their last.
_SAFE_TYPE_COUNT = 41
_WARNING, _ERROR = 3, 4


def _log(level: int, text: bytes, _: object) -> None:
    if level in (_WARNING, _ERROR):
        os.write(2, text)


_LOGGER = abi.LOG(_log)


class Library:
    """A build of ggml. `api` has the functions of `abi.BASE`, and `types` its types by name."""

    def __init__(self, root: Path) -> None:
        self._folders = [(root / name).absolute() for name in _FOLDERS if (root / name).is_dir()]
        if not (path := self._find("libggml-base")):
            raise UserError(
                f"--option lib: found no libggml-base{_ENDING} in {root}; name the folder of a "
                "build of llama.cpp or ggml that was made with -DBUILD_SHARED_LIBS=ON"
            )
        # Otherwise each abort starts a debugger.
        os.environ.setdefault("GGML_NO_BACKTRACE", "1")
        try:
            self._base = ctypes.CDLL(str(path))
        except OSError as error:
            raise UserError(f"--option lib: cannot load {path}: {error}") from None
        self.api = _declared(self._base, abi.BASE, path)
        self.version = self.api.version().decode()
        if tuple(map(int, re.findall(r"\d+", self.version)[:3])) < _OLDEST:
            raise _too_old(f"{path} is ggml {self.version}")
        self.types = self._types()
        self._check_tensors(path)
        self.api.log_set(_LOGGER, None)
        atexit.register(self.api.log_set, abi.LOG(), None)
        # Why each library that did not load failed to.
        self.problems: list[str] = []

    def operator(self, name: str) -> Any:
        """Return `ggml_NAME`, which makes a tensor, or None if the build lacks it."""
        if function := getattr(self._base, f"ggml_{name}", None):
            function.restype = abi.TENSOR
        return function

    def context(self, tensors: int, cleanup: ExitStack) -> ctypes.c_void_p:
        """Make room for a graph of that many tensors, without their data."""
        size = tensors * self.api.tensor_overhead() + self.api.graph_overhead_custom(tensors, False)
        context = ctypes.c_void_p(self.api.init(abi.ContextParameters(size, None, True)))
        cleanup.callback(self.api.free, context)
        return context

    def devices(self) -> dict[str, int]:
        """Return the handle of each device, by its name."""
        handles = [
            self.api.backend_reg_dev_get(group, index)
            for group in self._registered() or self._loadable()
            for index in range(self.api.backend_reg_dev_count(group))
        ]
        return {self.api.backend_dev_name(handle).decode(): handle for handle in handles}

    def _registered(self) -> list[int]:
        """List the groups of devices in ggml's own registry, which also picks the CPU's variant."""
        if not (path := self._find("libggml")) or not (library := self._load(path)):
            return []
        registry = _declared(library, abi.REGISTRY, path)
        for folder in self._folders:
            registry.backend_load_all_from_path(os.fsencode(folder))
        return [registry.backend_reg_get(index) for index in range(registry.backend_reg_count())]

    def _loadable(self) -> list[int]:
        """Ask each device's library. The registry does not load if one of them lacks a driver."""
        groups = []
        for folder in self._folders:
            for path in sorted(folder.glob(f"libggml-*{_ENDING}")):
                name = path.stem.removeprefix("libggml-")
                symbol = f"ggml_backend_{'vk' if name == 'vulkan' else name}_reg"
                if register := getattr(self._load(path), symbol, None):
                    register.restype = ctypes.c_void_p
                    groups.append(register())
        return [group for group in groups if group]

    def _find(self, stem: str) -> Path | None:
        paths = (folder / (stem + _ENDING) for folder in self._folders)
        return next((path for path in paths if path.exists()), None)

    def _load(self, path: Path) -> ctypes.CDLL | None:
        try:
            return ctypes.CDLL(str(path))
        except OSError as error:
            self.problems.append(f"{path.name} did not load: {error}")
            return None

    def _types(self) -> dict[str, int]:
        types = {}
        for number in range(_SAFE_TYPE_COUNT):
            if (name := self.api.type_name(number)) == b"NONE":
                break
            if name:
                types[name.decode().lower()] = number
        return types

    def _check_tensors(self, path: Path) -> None:
        with ExitStack() as cleanup:
            context = self.context(1, cleanup)
            tensor = self.api.new_tensor_4d(context, self.types["f32"], 2, 3, 5, 7).contents
            name_at = self.api.get_name(tensor) - ctypes.addressof(tensor)
            if (tensor.shape, name_at) != ((7, 5, 3, 2), abi.Tensor.name.offset):
                raise UserError(
                    f"--option lib: {path} (ggml {self.version}) lays out ggml_tensor in a way "
                    "that this backend does not know"
                )


def _declared(
    library: ctypes.CDLL, signatures: Mapping[str, tuple[Any, ...]], path: Path
) -> SimpleNamespace:
    functions = {}
    for name, (result, *parameters) in signatures.items():
        if not (function := getattr(library, f"ggml_{name}", None)):
            raise _too_old(f"{path} has no function ggml_{name}")
        function.restype, function.argtypes = result, parameters
        functions[name] = function
    return SimpleNamespace(**functions)


def _too_old(problem: str) -> UserError:
    oldest = ".".join(map(str, _OLDEST))
    return UserError(f"--option lib: {problem}; the backend needs ggml {oldest} or later")
