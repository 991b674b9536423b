"""Exports MobileBERT and MobileNetV2 to ONNX with random weights, since only shapes matter.

pip install torch==2.13.0 transformers==4.57.6 onnx
"""

import torch
import transformers


def export(
    model: torch.nn.Module, path: str, inputs: dict[str, torch.Tensor], open_axes: dict[int, str]
) -> None:
    torch.onnx.export(
        model.eval(),
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        dynamic_axes=dict.fromkeys(inputs, open_axes),
        opset_version=17,
        dynamo=False,
    )


torch.manual_seed(0)

bert = transformers.MobileBertForQuestionAnswering(transformers.MobileBertConfig())
names = ("input_ids", "attention_mask", "token_type_ids")
tokens = {name: torch.ones(2, 16, dtype=torch.long) for name in names}
export(bert, "mobilebert.onnx", tokens, {0: "batch", 1: "sequence"})

# With TensorFlow's padding, each convolution would be exported as a Pad and an unpadded Conv.
config = transformers.MobileNetV2Config(num_labels=1001, tf_padding=False)
net = transformers.MobileNetV2ForImageClassification(config)
export(net, "mobilenet_v2.onnx", {"pixel_values": torch.rand(1, 3, 224, 224)}, {})
