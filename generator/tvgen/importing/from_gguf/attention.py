"""Finds the shapes of a GGUF model's attention in its metadata."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from tvgen.importing.from_gguf.header import Header
from tvgen.importing.lowering.attention import Scores, attention
from tvgen.importing.model import Entries, Layer, Tensor, Unmapped

# llama.cpp keeps its keys and values in this type unless told otherwise.
_CACHE = Tensor("", "float16")


def attention_layers(header: Header, prompt: int, context: int) -> Iterator[Layer]:
    """Yield a layer for each distinct number of heads, and one more if the model has a window.

    Which blocks use the window is a matter of the architecture, so both kinds are given.
    """
    heads = header.setting("attention.head_count", 0)
    groups = header.setting("attention.head_count_kv", heads)
    lengths = [(1, context)] * header.is_causal + [(prompt, prompt)]
    windows = [0, *filter(None, [header.setting("attention.sliding_window")])]
    seen = []
    for pair in _by_block(heads, groups):
        if all(pair) and pair not in seen:  # A recurrent block has no key heads.
            seen.append(pair)
            for window in windows:
                name = "with a sliding window" if window else "over all keys"
                attrs = {"header": header, "heads": pair, "window": window, "lengths": lengths}
                yield Layer(name, "attention", (_CACHE,), (_CACHE,), attrs)


def _by_block(*settings: Any) -> Iterator[tuple[Any, ...]]:
    """Pair up settings that are either one value, or a list with a value for each block."""
    blocks = max(len(value) if isinstance(value, list) else 1 for value in settings)
    lists = (value if isinstance(value, list) else [value] * blocks for value in settings)
    return zip_longest(*lists)


def _head_size(header: Header, key: str, heads: int, window: int) -> int:
    size = header.setting(f"attention.{key}") or header.setting("embedding_length") // heads
    own: int = header.setting(f"attention.{key}_swa", size) if window else size
    return own


def attention_cases(layer: Layer) -> Entries:
    header, (heads, groups), window = (layer.attrs[name] for name in ("header", "heads", "window"))
    depth, width = (_head_size(header, f"{x}_length", heads, window) for x in ("key", "value"))
    if not all(type(size) is int and size >= 0 for size in (heads, groups, window, depth, width)):
        raise Unmapped("its metadata holds sizes that are not whole numbers")
    if window and not header.is_causal:
        raise Unmapped("attention has only causal windows")
    scale, softcap = header.setting("attention.scale"), header.setting("attn_logit_softcapping", 0)
    has_sinks = any("attn_sinks" in tensor.name for tensor in header.tensors)
    for queries, keys in layer.attrs["lengths"]:
        scores = Scores(scale or None, softcap, header.is_causal, keys - queries, window)
        case = attention(layer.x.type, (1, heads, queries, depth), (1, groups, keys, width), scores)
        yield replace(case, note="without its sinks" * has_sinks)
