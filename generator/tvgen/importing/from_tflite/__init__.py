"""Reads TFLite models."""

from collections.abc import Mapping
from pathlib import Path

from tvgen.importing.from_tflite.graph import read_layers
from tvgen.importing.from_tflite.rules import RULES
from tvgen.importing.model import Model


def read(content: bytes, folder: Path, dims: Mapping[str, int]) -> Model:
    layers, sizes = read_layers(content, dims)
    return Model(layers, RULES, sizes)
