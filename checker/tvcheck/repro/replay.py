"""Shows one failure of a backend. It needs only NumPy, the backend, and the files beside it.

    python repro.py [BACKEND]

BACKEND is written as for tvcheck --backend; by default, it is the one that failed.
The exit status is 1 if the backend fails, 0 if it passes, and 2 if it cannot run the case.
case.json lists the nodes and the calls, and data.npz holds their arrays.
"""

from __future__ import annotations

import faulthandler
import inspect
import json
import os
import re
import runpy
import signal
import subprocess
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module, metadata
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from tvcheck.layouts.packing import Packing, stored_place
from tvcore.model.acceptance import accepts, has_spare_bits, spread
from tvcore.model.node import Graph, Node, Operand, Step  # noqa: F401

HERE = Path(__file__).resolve().parent
# The child's exit statuses. No backend that ends its process is likely to choose them.
PASSED, FAILED, UNABLE = 90, 91, 92
Record = dict[str, Any]
# Where an Operand finds its dtype. It is filled as the case is read.
TYPES: Record = {}


class Failure(Exception):
    pass


class OtherLayouts(Exception):
    pass


class Buffer:
    """An array inside a larger allocation, which is aligned to 64 bytes."""

    def __init__(self, operand: Operand, about: Record) -> None:
        self.operand, (size, self.offset, self.strides) = operand, about["footprint"]
        self.packing = Packing(**about["packing"]) if "packing" in about else None
        self.shape = self.packing.stored_shape if self.packing else operand.shape
        self.dtype = np.dtype("u1") if self.packing and self.packing.first_nibble else operand.dtype
        store = bytearray(size + 64)
        start = -np.frombuffer(store, np.uint8).ctypes.data % 64
        self.memory = np.frombuffer(store, np.uint8, size, start)
        self.array = self.view(self, self.memory)

    def view(self, like: Buffer, memory: Any) -> Any:
        return np.ndarray(like.shape, like.dtype, memory, self.offset, self.strides)

    def load(self, values: Any, around: bytes, about: Record) -> None:
        self.memory[:] = np.resize(np.frombuffer(around, np.uint8), self.memory.size)
        values = values.view(self.operand.dtype)
        if self.packing:
            values = self.packing.pack(values, bytes.fromhex(about["fill"]))
        self.array[...] = values
        self.before = self.memory.copy()

    def read(self) -> Any:
        """The elements, in logical order."""
        made = self.array.copy()
        return self.packing.unpack(made, self.operand.dtype) if self.packing else made

    def check(self, is_output: bool) -> None:
        name, before, packing = self.operand.name, self.view(self, self.before), self.packing
        if is_output and packing:
            for position in packing.wrong_padding(self.array, before, self.operand.dtype):
                where = stored_place(*packing.stored_index(position))
                raise Failure(f"the padding is not as the layout states, first at {name}{where}")
        if is_output:
            before[...] = self.array
        if (changed := np.flatnonzero(self.memory != self.before) - self.offset).size:
            where = f"bytes {changed[0]} to {changed[-1]}, counted from its first element"
            raise Failure(f"a stray write in or around {name}: {where}")


class Replay:
    def __init__(self, case: Record, backend: Any) -> None:
        self.case, self.backend = case, backend
        self.arrays = dict(np.load(HERE / "data.npz"))
        # A backend that has imported tvcore may test for its classes.
        self.classes: Any = sys.modules.get("tvcore") or sys.modules[__name__]
        # What is prepared twice is the same object both times.
        made = {json.dumps(each): self.subject(each) for each in case["subjects"]}
        self.subjects = [made[json.dumps(each)] for each in case["subjects"]]
        # For each subject, a kernel for each form of its call.
        self.kernels: dict[int, list[Any]] = {}
        self.buffers: dict[object, list[Buffer]] = {}

    def subject(self, record: Record) -> Any:
        ends = [tuple(map(self.operand, record[side])) for side in ("inputs", "outputs")]
        if "op" in record:
            attrs = record["attrs"].items()
            nested = {name: self.subject(each) for name, each in attrs if isinstance(each, dict)}
            return self.classes.Node(record["op"], record["attrs"] | nested, *ends)
        steps = tuple(map(self.step, record["steps"]))
        return self.classes.Graph(record["name"], ends[0], steps, ends[1])

    def step(self, record: Record) -> Any:
        names = tuple(record["inputs"]), tuple(record["outputs"])
        return self.classes.Step(self.subject(record["node"]), *names)

    def operand(self, record: Record) -> Operand:
        name = self.case["types"][record["type"]]
        dtype = np.dtype(
            name if name in np.sctypeDict else getattr(import_module("ml_dtypes"), name)
        )
        TYPES[record["type"]] = SimpleNamespace(dtype=dtype)
        value = self.arrays[record["value"]].view(dtype) if "value" in record else None
        return Operand(record["name"], tuple(record["shape"]), record["type"], value)

    def follow(self, step: Record) -> None:
        if "prepare" in step:
            subject = self.subjects[step["prepare"]]
            others: Any = getattr(self.backend, "other_call_forms", lambda _: {})
            self.kernels[step["prepare"]] = [self.prepare(subject), *others(subject).values()]
        elif "infer" in step:
            self.infer(self.subjects[step["infer"]], step["rule"], step["hide_shapes"])
        elif "threads" in step:
            for kernel in self.kernels[step["threads"][0]["call"]] * step["rounds"]:
                self.together(step["threads"], kernel, step["lag"] or 0)
        elif step.get("judged", True):
            for kernel in self.kernels[step["call"]][: None if step["shared"] is None else 1]:
                self.load(step, kernel)()
                self.check(step)
        else:
            with suppress(Exception):
                self.load(step, self.kernels[step["call"]][0])()

    def prepare(self, subject: Any) -> Any:
        if isinstance(subject, self.classes.Graph):
            return self.backend.prepare_graph(subject)
        if hasattr(self.backend, "prepare"):
            return self.backend.prepare(subject)

        def kernel(inputs: list[Any], outputs: list[Any]) -> None:
            made = self.backend(subject, inputs)
            made = made if isinstance(made, list | tuple) else [] if made is None else [made]
            found, wanted = ([f"{a.dtype}{list(a.shape)}" for a in s] for s in (made, outputs))
            if found != wanted:
                raise Failure(f"it returned {found}; expected {wanted}")
            for output, array in zip(outputs, made, strict=True):
                output[...] = array

        return kernel

    def infer(self, node: Node, rule: str | None, hide_shapes: bool) -> None:
        unset = tuple(replace(each, shape=None) for each in node.outputs)  # type: ignore[arg-type]
        try:
            shapes = self.backend.infer(replace(node, outputs=unset) if hide_shapes else node)
        except ValueError as refusal:
            if rule:
                return
            raise Failure(f"it refuses a valid node: {refusal}") from None
        if rule:
            raise Failure(f"it accepts a node that breaks the rule {rule}")
        if list(map(tuple, shapes)) != (right := [each.shape for each in node.outputs]):
            raise Failure(f"it infers the shapes {shapes}; expected {right}")

    def layouts(self, subject: Any) -> dict[str, str]:
        stated = layouts_member(self.backend) if isinstance(subject, self.classes.Node) else None
        stated = stated(subject) if callable(stated) else stated
        return {name: " ".join(str(text).split()) for name, text in (stated or {}).items()}

    def buffers_of(self, call: Record) -> tuple[list[Buffer], list[Buffer]]:
        subject, key = self.subjects[call["call"]], call.get("buffers", id(call))
        if key not in self.buffers:
            if (stated := self.layouts(subject)) != call["layouts"]:
                raise OtherLayouts(
                    f"it states the layouts {stated}; these calls have {call['layouts']}"
                )
            pairs = zip(
                subject.inputs + subject.outputs, call["inputs"] + call["outputs"], strict=True
            )
            self.buffers[key] = [Buffer(operand, each) for operand, each in pairs]
        return self.buffers[key][: len(subject.inputs)], self.buffers[key][len(subject.inputs) :]

    def load(self, call: Record, kernel: Any) -> Any:
        """Fill the buffers, and return what makes the call."""
        inputs, outputs = self.buffers_of(call)
        for buffer, about, key in zip(inputs, call["inputs"], call["values"], strict=True):
            buffer.load(self.arrays[key], bytes.fromhex(about["around"]), about)
        for buffer, about in zip(outputs, call["outputs"], strict=True):
            buffer.load(self.arrays[about["before"]], bytes(range(2, 127)), about)
        arrays = [each.array for each in inputs]
        if (shared := call["shared"]) is not None:  # The first output is this input's memory.
            arrays[shared] = outputs[0].view(inputs[shared], outputs[0].memory)
            arrays[shared][...] = inputs[shared].array
            outputs[0].before = outputs[0].memory.copy()
        return partial(kernel, arrays, [each.array for each in outputs])

    def together(self, calls: list[Record], kernel: Any, lag: float) -> None:
        barrier, lines = threading.Barrier(len(calls)), [0]

        def invoke(action: Any, delay: float) -> None:
            pauses = [1e-6] * 40

            def take_turns(*_: object) -> Any:
                if pauses:  # Let the other threads run before each of the first lines.
                    time.sleep(pauses.pop())
                    lines[0] += 1
                return take_turns if pauses else None

            barrier.wait()
            seen = -1
            while delay and (not lines[0] or seen != lines[0]):  # Until the others linger.
                seen = lines[0]
                time.sleep(delay)
            lines[0] += 1
            sys.settrace(take_turns)
            action()

        sys.setswitchinterval(1e-6)
        with ThreadPoolExecutor(len(calls)) as pool:
            delays = [0.0] * (len(calls) - 1) + [lag]
            list(pool.map(invoke, [self.load(call, kernel) for call in calls], delays))
        for call in calls:
            self.check(call)

    def check(self, call: Record) -> None:
        inputs, outputs = self.buffers_of(call)
        for buffer in inputs + outputs:
            buffer.check(is_output=buffer in outputs)
        for buffer, about in zip(outputs, call["outputs"], strict=True):
            self.arrays[f"={about['name']}"] = made = buffer.read()
            name = f'{about["name"]} on the data set "{call["data"]}"'
            judge(name, made, about["right"], self.arrays, buffer.packing)


def judge(
    name: str, made: Any, answers: list[Record], arrays: Record, packing: Packing | None = None
) -> None:
    """Raise Failure unless `made` is right. A second answer is that for flushed subnormals."""

    def loaded(record: Record) -> Record:
        return {word: arrays[v] if isinstance(v, str) else v for word, v in record.items()}

    criteria = [loaded(answer["accepts"]) for answer in answers]
    wrong = ~np.logical_or.reduce([accepts(made, **arguments) for arguments in criteria])
    if wrong.any():
        at = tuple(np.argwhere(wrong)[0].tolist())
        values = f"expected {float(criteria[0]['value'][at]):.15g}, got {float(made[at]):.15g}"
        if has_spare_bits(made, criteria[0]["bits"])[at]:
            values = f"the byte 0x{made[at].tobytes().hex()} has a spare bit set"
        if "ties" in criteria[0] and made[at] in made[at[:-1]][: at[-1]]:
            values = f"the row has the index {made[at]} a second time"
        where = str(list(at))
        if packing:
            where = f"{stored_place(*packing.stored_index(packing.position(at)))} (logical {where})"
        raise Failure(f"{name}: {wrong.sum()} of {wrong.size} wrong; at {where} {values}")
    if all("spread" in answer and spread(made, **loaded(answer["spread"])) for answer in answers):
        raise Failure(f"{name}: each element is in range, but the errors are too large in sum")


def layouts_member(backend: Any) -> Any:
    return getattr(backend.func if isinstance(backend, partial) else backend, "layouts", None)


def is_decorated(text: str, source: str) -> bool:
    """Whether the backend may be made of `tvcheck.kernel`'s functions, which tvcheck must load."""
    if source.endswith(".py"):
        return bool(re.search(rb"(?m)^\s*(import|from) .*\btvcheck\b", Path(source).read_bytes()))
    return text.endswith((".py", ":")) or (
        bool(source) and "__tvcheck_kernels__" in dir(import_module(source))
    )


def load_backend(text: str, options: Record, folder: str) -> Any:
    source, _, name = text.rpartition(":")
    sys.path += [str(Path.cwd()), folder]
    if text.startswith(("exec:", "kernels:")):  # These adapters are part of tvcheck.
        with suppress(OSError):
            os.chdir(folder)
        target = import_module("tvcheck.loading").load_backend(text)
    elif is_decorated(text, source):
        target = import_module("tvcheck.loading").load_backend(text)
    elif source.endswith(".py"):
        sys.path.insert(0, str(Path(source).resolve().parent))
        target = runpy.run_path(source, run_name=Path(source).stem)[name]
    elif source:
        target = getattr(import_module(source), name)
    else:
        target = metadata.entry_points(group="tvcheck.backends")[name].load()
    if not callable(target) or "device" not in inspect.signature(target).parameters:
        options.pop("device", None)  # It is in the environment too.
    if isinstance(target, type):
        return target(**options)
    return partial(target, **options) if options else target


def child(case: Record, backend: str) -> int:
    faulthandler.enable()
    np.seterr(all="ignore")
    options = case["options"] if backend == case["backend"] else {}
    try:
        replay = Replay(case, load_backend(backend, options, case["folder"]))
    except Exception:
        traceback.print_exc()
        return UNABLE
    whole = hasattr(replay.backend, "prepare_graph") and case["whole_graph_steps"]
    laid_out = layouts_member(replay.backend) and case["laid_out_steps"]
    try:
        for step in whole or laid_out or case["steps"]:
            faulthandler.dump_traceback_later(min(case["timeout"], 1e6), exit=True)
            replay.follow(step)
    except NotImplementedError:
        traceback.print_exc()
        return FAILED if case["status"] == "crash" else UNABLE
    except OtherLayouts as refusal:
        print(ascii(str(refusal))[1:-1])
        return UNABLE
    except Failure as failure:
        print(ascii(str(failure))[1:-1])
        return FAILED
    return PASSED


def main() -> int:
    case = json.loads((HERE / "case.json").read_text(encoding="utf-8"))
    if sys.argv[1:2] == ["--child"]:
        return child(case, sys.argv[2])
    # A backend may hang or end its process, so it gets one of its own.
    backend = sys.argv[1] if len(sys.argv) > 1 else case["backend"]
    command = [*case["launcher"], sys.executable, __file__, "--child", backend]
    environment = case["environment"] | dict(os.environ)
    done = subprocess.run(command, env=environment, stderr=subprocess.PIPE)
    sys.stderr.buffer.write(done.stderr)
    status = FAILED if case["launcher"] and b"\tKernel:" in done.stderr else done.returncode
    if status not in (PASSED, FAILED, UNABLE):
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        print(f"the backend raised an exception, hung or ended its process ({how})")
    word, code = {PASSED: ("PASS", 0), UNABLE: ("CANNOT RUN", 2)}.get(status, ("FAIL", 1))
    print(f"{word}: {ascii(case['id'])[1:-1]}, mode {case['mode']}")
    return code


if __name__ == "__main__":
    sys.exit(main())
