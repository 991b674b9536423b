"""Reads ONNX models."""

from collections.abc import Mapping
from pathlib import Path

from tvgen.importing.from_onnx.graph import parse, walk
from tvgen.importing.from_onnx.images import with_channels_last
from tvgen.importing.from_onnx.quantised import attach_scales, fuse
from tvgen.importing.from_onnx.rules import RULES
from tvgen.importing.model import Model


def read(path: Path, dims: Mapping[str, int]) -> Model:
    proto = parse(path.read_bytes())
    layers, sizes = walk(proto, path.parent, dims)
    layers = fuse(list(map(attach_scales, layers)), {output.name for output in proto.graph.output})
    return Model(layers, with_channels_last(RULES, layers), sizes)
