"""Takes each matrix of a GGUF file for the weight of a product."""

import re
from collections.abc import Iterator

from tvgen.importing.from_gguf.header import Header
from tvgen.importing.model import Entries, Layer, Tensor, Unmapped, entry

_FORMATS = ("Q4_0", "Q8_0", "Q4_K", "Q6_K", "MXFP4")
_FLOATS = {"F32": "float32", "F16": "float16", "BF16": "bfloat16"}
# GGUF's names for weights that are looked up, convolved or applied to each element.
_OTHER_USES = re.compile(
    r"(token|position|pos|patch|class)_embd|token_types|embed_tokens|attn_rel_b|norm"
    r"|conv(1d|2d|1|2|_dw)?(_[qkv])?\.(\d|weight)|\.dw\.|time_mix_(lerp|first)"
)
_HEAD, _WORDS = "output.weight", "token_embd.weight"


def product_layers(header: Header, prompt: int) -> Iterator[Layer]:
    names = {tensor.name for tensor in header.tensors}
    # A model with no head of its own multiplies by its table of words. The parts of a split file
    # hold the two apart.
    is_tied = _HEAD not in names and header.is_causal and not header.metadata.get("split.count")
    for weight in header.tensors:
        if weight.rank < 2 or not weight.name.endswith(".weight"):
            continue
        rows = {_rows(header, weight, prompt), *[1] * header.is_causal}
        if weight.name == (_WORDS if is_tied else _HEAD):
            rows = {1}  # Only the last token needs logits.
        elif weight.rank > 3 or _OTHER_USES.search(weight.name):
            rows = set()
        op, attrs = f"{weight.element} weight", {"rows": sorted(rows)}
        yield Layer(weight.name, op, (weight,), (Tensor("", ""),), attrs, acts_as="product")


def _rows(header: Header, weight: Tensor, prompt: int) -> int:
    """Count the tokens of a prompt that meet one matrix. Experts share them evenly."""
    used = header.setting("expert_used_count")
    if "exps" in weight.name and isinstance(used, int) and used > 0 and weight.shape[0]:
        return min(-(-prompt * used // weight.shape[0]), prompt)
    return prompt


def product_cases(layer: Layer) -> Entries:
    format, (*matrices, columns, depth) = layer.x.element, layer.x.shape
    if not layer.attrs["rows"]:
        raise Unmapped("it is a table, a filter or a scale, and no product reads it")
    if format not in (*_FORMATS, *_FLOATS):
        raise Unmapped(f"gguf_matmul has only {', '.join(_FORMATS)}")
    note = f"one of {matrices[0]} matrices" if matrices else ""
    for rows in layer.attrs["rows"]:
        sizes = {"M": rows, "K": depth, "N": columns}
        if format in _FLOATS:
            yield entry("linear", note, T=_FLOATS[format], **sizes, activation="NONE")
        else:
            yield entry("gguf_matmul", note, T="float32", format=format, **sizes)
