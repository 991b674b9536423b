#!/bin/sh
# Makes sure that the programs which `make test-all` runs are installed.
set -eu
missing=
# Usage: need PROGRAM PACKAGE...
need() { command -v "$1" >/dev/null || { shift; missing="$missing $*"; }; }
# The same for a compiler, which can be there without its C library.
need_compiler() {
    echo '#include <stdio.h>' | "$1" -E - >/dev/null 2>&1 || { shift; missing="$missing $*"; }
}

need_compiler gcc gcc libc6-dev
need_compiler aarch64-linux-gnu-gcc gcc-aarch64-linux-gnu libc6-dev-arm64-cross
need g++ g++
need aarch64-linux-gnu-g++ g++-aarch64-linux-gnu
need nm binutils
need qemu-aarch64 qemu-user
need git git
need bash bash
need unshare util-linux
need setpriv util-linux
need mount mount
need cmake cmake
need oclgrind oclgrind
need chromium chromium fonts-dejavu-core

# What rusticl loads. It is itself unpacked below.
for package in libclc-15 libclang-cpp15 libllvmspirvlib15 libdrm-nouveau2 libexpat1 libsensors5; do
    dpkg -s "$package" >/dev/null 2>&1 || missing="$missing $package"
done

# shellcheck disable=SC2086 # The list is to be split into words.
[ -z "$missing" ] || "$(dirname "$0")/apt.sh" $missing ||
    { echo "The tests need these Debian packages, or their like:$missing" >&2; exit 2; }

# Arm's libraries are unpacked, and not installed.
root=$(dirname "$0")/..
for example in armnn compute_library; do
    "$root/examples/$example/fetch.sh" "$root/build/$example" ||
        { echo "The tests of examples/$example need Debian 12's packages" >&2; exit 2; }
done

# A second OpenCL driver. Installed, it could change which device other programs get.
"$root/scripts/rusticl.sh" "$root/build/rusticl" ||
    { echo "The tests of the backend opencl need Debian 12's mesa-opencl-icd" >&2; exit 2; }

# conda-forge's build of ggml, which expectations/ggml.yaml describes. Its CPU device needs none of
# the package's dependencies.
if [ ! -e "$root/build/ggml/lib/libggml-cpu.so" ]; then
    command -v micromamba >/dev/null ||
        { echo "The tests of the backend ggml need micromamba; install it, and try again" >&2; exit 2; }
    micromamba create --quiet --yes --prefix "$(cd "$root" && pwd)/build/ggml" \
        --channel conda-forge --no-deps 'llama.cpp=9222=cpu*' >/dev/null ||
        { echo "The tests of the backend ggml need conda-forge's llama.cpp 9222" >&2; exit 2; }
fi
