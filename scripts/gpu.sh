#!/bin/sh
# Usage: gpu.sh [PYTHON]. Fails unless there is an NVIDIA GPU, which PYTHON's packages can use.
set -eu
if ! nvidia-smi -L 2>/dev/null | grep -q '^GPU'; then
    echo "make test-gpu needs an NVIDIA GPU, and nvidia-smi finds none." >&2
    echo "make test-all runs all other tests. On another GPU, try: pytest -m gpu -k opencl" >&2
    exit 2
fi
[ $# = 0 ] || "$1" -c '
import sys
import torch
from tvcheck.backends.opencl import devices
from tvcore.cli.commands import clean_errors
if not torch.cuda.is_available():
    sys.exit(f"PyTorch {torch.__version__} cannot use the GPU; install a build for your CUDA driver")
with clean_errors():
    devices.choose()
if not devices.chosen.is_gpu:
    sys.exit(f"OpenCL chooses no GPU, but {devices.chosen.name}; see: tvcheck --list-devices")
'
