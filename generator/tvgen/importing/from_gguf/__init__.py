"""Reads GGUF files. They hold weights and metadata, and no graph."""

from collections.abc import Mapping
from pathlib import Path

from tvcore.errors import UserError
from tvgen.importing.from_gguf.attention import attention_cases, attention_layers
from tvgen.importing.from_gguf.header import read_header
from tvgen.importing.from_gguf.products import product_cases, product_layers
from tvgen.importing.model import Model, resolve_sizes

_OPEN_SIZES = {"prompt": "the tokens of a prompt", "context": "the keys that one new token sees"}
_USUAL_SIZES = {"prompt": 32, "context": 512}


def read(path: Path, dims: Mapping[str, int]) -> Model:
    header = read_header(path)
    sizes = resolve_sizes(_OPEN_SIZES, dims, _USUAL_SIZES)
    if not all(sizes.values()):
        raise UserError("--dim: a prompt and a context have at least one token")
    layers = [*product_layers(header, sizes["prompt"]), *attention_layers(header, **sizes)]
    return Model(layers, {"product": product_cases, "attention": attention_cases}, sizes)
