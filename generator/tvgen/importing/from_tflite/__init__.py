"""Reads TFLite models."""

from collections.abc import Mapping
from pathlib import Path

from tvgen.importing.from_tflite.graph import read_layers
from tvgen.importing.from_tflite.rules import RULES
from tvgen.importing.model import Model


def read(path: Path, dims: Mapping[str, int]) -> Model:
    layers, sizes = read_layers(path.read_bytes(), dims)
    return Model(layers, RULES, sizes)
