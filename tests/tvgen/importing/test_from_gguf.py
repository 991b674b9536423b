import struct

import numpy as np
import pytest

from building import tvgen

pytestmark = pytest.mark.slow

HEADS = {"attention.head_count": 8, "attention.head_count_kv": 2, "embedding_length": 256}


@pytest.fixture
def gguf_file(tmp_path):
    """Write a file with the `gguf` package. A tensor is its type and then its sizes."""
    import gguf

    def write(settings, tensors, endianess="LITTLE"):
        path = tmp_path / "tiny.gguf"
        writer = gguf.GGUFWriter(path, "llama", endianess=gguf.GGUFEndian[endianess])
        writer.add_token_list([f"word{number}" for number in range(5000)])
        writer.add_token_scores([0.0] * 5000)
        for key, value in settings.items():
            writer.add_key_value(f"llama.{key}", value, gguf.GGUFValueType.get_type(value))
        for name, (format, *shape) in tensors.items():
            type = gguf.GGMLQuantizationType[format]
            data = np.zeros(gguf.quant_shape_to_byte_shape(shape, type), np.uint8)
            writer.add_tensor(name, data, raw_dtype=type)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        return path

    return write


def products(found):
    return [tuple(case[name] for name in ("format", *"MKN")) for case in found.cases["gguf_matmul"]]


@pytest.mark.parametrize("endianess", ["LITTLE", "BIG"])
def test_each_matrix_gives_a_product_for_one_token_and_for_a_prompt(gguf_file, imported, endianess):
    tensors = {
        "token_embd.weight": ("Q4_0", 9, 256),
        "blk.0.attn_norm.weight": ("F32", 256),
        "blk.0.attn_q.weight": ("Q4_K", 5, 256),
        "blk.1.attn_q.weight": ("Q4_K", 5, 256),
        "blk.0.attn_k.weight": ("Q5_K", 3, 256),
        "blk.0.ffn_gate_inp.weight": ("BF16", 4, 64),
        "blk.0.ffn_up_exps.weight": ("MXFP4", 4, 7, 64),
        "blk.0.ffn_up_exps.bias": ("F32", 4, 7),
        "output.weight": ("Q6_K", 9, 256),
    }
    found = imported(gguf_file({"expert_used_count": 2}, tensors, endianess), "--dim", "prompt=6")
    assert products(found) == [
        *[("Q4_K", 1, 256, 5), ("Q4_K", 6, 256, 5)],
        *[("MXFP4", 1, 64, 7), ("MXFP4", 3, 64, 7), ("Q6_K", 1, 256, 9)],
    ]
    dense = {"T": "bfloat16", "K": 64, "N": 4, "activation": "NONE"}
    assert found.cases["linear"] == [dense | {"M": 1}, dense | {"M": 6}]
    assert "of 7 nodes: 5 mapped" in found.output
    assert "1  Q5_K weight: gguf_matmul has only Q4_0" in found.output
    assert "1  Q4_0 weight: it is a table" in found.output
    assert "blk.0.attn_k.weight" in (found.folder / "report.txt").read_text()


def test_a_model_with_no_head_multiplies_by_its_words_and_passes(gguf_file, imported):
    model = gguf_file(HEADS, {"token_embd.weight": ("Q8_0", 9, 64)})
    found = imported(model, "--dim", "prompt=3,context=5")
    assert products(found) == [("Q8_0", 1, 64, 9)]
    heads = {"T": "float16", "B": 1, "G": 2, "sharing": 4, "D": 32, "E": 32, "causal": True}
    assert found.cases["attention"] == [
        heads | {"S": 1, "L": 5, "offset": 4},
        heads | {"S": 3, "L": 3, "offset": 0},
    ]
    assert found.passes_on_cpu()


def test_attention_follows_each_blocks_heads_and_the_window(gguf_file, imported):
    settings = HEADS | {"attention.head_count_kv": [2, 0, 8, 2], "attention.sliding_window": 128}
    settings |= {"attention.key_length": 48, "attn_logit_softcapping": 50.0}
    cases = imported(gguf_file(settings, {})).cases["attention"]
    assert {(case["D"], case["E"], case["softcap"]) for case in cases} == {(48, 32, 50)}
    assert [(case["G"], case.get("window"), case["S"], case["L"]) for case in cases] == [
        (groups, window, *lengths)
        for groups in (2, 8)
        for window in (None, 128)
        for lengths in ((1, 512), (32, 32))
    ]


def test_an_encoder_has_only_prompts(gguf_file, imported):
    tensors = {"token_embd.weight": ("Q8_0", 9, 32), "blk.0.ffn_up.weight": ("Q8_0", 3, 32)}
    found = imported(gguf_file(HEADS | {"attention.causal": False}, tensors))
    assert products(found) == [("Q8_0", 32, 32, 3)]
    assert [(case["S"], "causal" in case) for case in found.cases["attention"]] == [(32, False)]


@pytest.mark.parametrize("wrong", ["many", 0.5, -8, [[1]]])
def test_metadata_of_the_wrong_kind_costs_only_the_attention(gguf_file, imported, wrong):
    model = gguf_file(HEADS | {"attention.head_count": wrong}, {"output.weight": ("Q4_0", 2, 32)})
    found = imported(model)
    assert found.cases.keys() == {"gguf_matmul"} and "1  attention: " in found.output


def test_a_type_that_is_newer_than_the_package_is_named(gguf_file, imported):
    path = gguf_file(HEADS, {"output.weight": ("Q4_0", 7, 32)})
    known, newer = (struct.pack("<QQI", 32, 7, code) for code in (2, 999))
    path.write_bytes(path.read_bytes().replace(known, newer))
    assert "1  type 999 weight: gguf_matmul has only" in imported(path).output


def test_a_file_that_is_damaged_or_cut_short_is_refused(gguf_file, tmp_path):
    path = gguf_file(HEADS, {"output.weight": ("Q8_0", 16, 32)})
    whole = path.read_bytes()

    def refusal(content, *words):
        path.write_bytes(content)
        result = tvgen("import", path, "-o", tmp_path / "out", *words)
        assert result.exit_code == 2 and not (tmp_path / "out").exists()
        return result.output

    for length in (0, 3, 6, 20, 60, len(whole) // 2):
        assert "not a GGUF file, or it is cut short" in refusal(whole[:length])
    assert "cut short before the end of output.weight" in refusal(whole[:-1])
    # Each of the vocabulary's two lists claims more items than the file could hold.
    for type in 6, 8:
        right, huge = (struct.pack("<IQ", type, count) for count in (5000, 2**62))
        assert "or it is cut short" in refusal(whole.replace(right, huge))
    assert "version 1, and tvgen reads 2 and 3" in refusal(b"GGUF\1" + whole[5:])
    assert "at least one token" in refusal(whole, "--dim", "prompt=0")
