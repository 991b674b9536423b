#!/bin/sh
# Usage: opencl.sh PYTHON [--with-oclgrind]. Makes sure that an OpenCL device works.
set -eu
apt="$(dirname "$0")/apt.sh"
probe='
from tvcheck.backends.opencl import devices
from tvcore.commands import clean_errors
with clean_errors():
    devices.choose()
'
if ! "$1" -c "$probe" 2>/dev/null; then
    echo "No OpenCL device works here. PoCL runs OpenCL on the CPU."
    "$apt" pocl-opencl-icd || true
    "$1" -c "$probe"  # If there is still none, this says how to get one.
fi
if [ "${2:-}" = --with-oclgrind ] && ! command -v oclgrind >/dev/null; then
    "$apt" oclgrind || { echo "The tests need Oclgrind; install it." >&2; exit 2; }
fi
