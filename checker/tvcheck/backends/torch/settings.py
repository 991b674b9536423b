"""The backend's options, and the precision that PyTorch's own switches allow on the device."""

import torch

from tvcore.errors import UserError, unknown

_MOST_THREADS = 1024
_CONVOLUTIONS = ("conv2d", "conv3d", "depthwise_conv2d", "transpose_conv2d", "grouped_conv2d")
_PRODUCTS = ("matmul", "linear", "attention")
# Our names for the values of `fp32_precision` that round a product's factors.
_FORMATS = {"tf32": "tf32", "bf16": "bfloat16"}


class Settings:
    def __init__(self, device: str, compile: str, threads: str) -> None:
        if compile.lower() not in ("true", "false"):
            raise UserError(f"--option compile: {unknown('value', compile, ('true', 'false'))}")
        if not (threads.isdecimal() and 1 <= int(threads) <= _MOST_THREADS):
            raise UserError(f"--option threads: expected a number from 1 to {_MOST_THREADS}")
        self.device, self.compiles = find_device(device), compile.lower() == "true"
        self._threads = int(threads)
        torch.set_num_threads(self._threads)

    def __str__(self) -> str:
        kind = describe_device(self.device)
        way = "compiled" if self.compiles else "eager"
        return f"PyTorch {torch.__version__}, {kind}, {way}, threads={self._threads}"

    def precision(self) -> list[str]:
        """List what `torch.backends` allows, as declarations. By default that is cuDNN's TF32."""
        backends, declared = torch.backends, []
        if self.device.type == "cuda":
            switches = {_CONVOLUTIONS: backends.cudnn.conv, _PRODUCTS: backends.cuda.matmul}
            if backends.cuda.matmul.allow_fp16_accumulation:
                declared += [f"{op}=half" for op in _PRODUCTS]
        elif self.device.type in ("cpu", "xpu"):
            switches = {_CONVOLUTIONS: backends.mkldnn.conv, _PRODUCTS: backends.mkldnn.matmul}
        else:
            switches = {}
        for ops, switch in switches.items():
            if name := _FORMATS.get(switch.fp32_precision):
                declared += [f"{op}={name}" for op in ops]
        return declared


def describe_device(device: torch.device) -> str:
    if device.type == "cpu":
        return f"cpu ({torch.backends.cpu.get_cpu_capability()})"
    name_of = getattr(torch.get_device_module(device), "get_device_name", None)
    return f"{device.type} ({name_of(device)})" if name_of else str(device.type)


def find_device(name: str, origin: str = "--device") -> torch.device:
    """`origin` is where the user named it."""
    offered = ["cpu"]
    if accelerator := torch.accelerator.current_accelerator(check_available=True):
        indices = range(torch.accelerator.device_count())
        offered += [accelerator.type, *(f"{accelerator.type}:{index}" for index in indices)]
    if name not in offered:
        raise UserError(
            f'{origin}: PyTorch {torch.__version__} finds no device "{name}" here; '
            f"choose from: {', '.join(offered)}"
        )
    return torch.device(name)
