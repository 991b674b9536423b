#!/bin/sh
# Usage: opencl.sh PYTHON. Makes sure that an OpenCL device works.
set -eu
probe='
from tvcheck.backends.opencl import devices
from tvcore.cli.commands import clean_errors
with clean_errors():
    devices.choose()
'
if ! "$1" -c "$probe" 2>/dev/null; then
    echo "No OpenCL device works here. PoCL runs OpenCL on the CPU."
    "$(dirname "$0")/apt.sh" pocl-opencl-icd || true
    "$1" -c "$probe"  # If there is still none, this says how to get one.
fi
