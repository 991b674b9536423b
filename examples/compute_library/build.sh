#!/bin/sh
# Usage: build.sh FOLDER [PROGRAM.cpp]
# Builds FOLDER/runner, or another program on the Compute Library, as a static aarch64 program.
# It needs aarch64-linux-gnu-g++ and tvcheck.
set -eu
here=$(dirname "$0") folder=${1:?usage: build.sh FOLDER [PROGRAM.cpp]}
source=${2:-$here/runner.cpp}
"$here/fetch.sh" "$folder"
usr=$folder/packages/usr

starter=$(mktemp -d)
trap 'rm -rf "$starter"' EXIT
tvcheck --init c "$starter" >/dev/null
aarch64-linux-gnu-gcc -O2 -c "$starter/tvrunner.c" -o "$starter/tvrunner.o"
aarch64-linux-gnu-g++ -std=c++17 -Wall -Wextra -static -pthread -I "$starter" \
    -isystem "$usr/include/aarch64-linux-gnu" "$source" "$starter/tvrunner.o" \
    -L "$usr/lib/aarch64-linux-gnu" -larm_compute-static -larm_compute_core-static \
    -o "$folder/$(basename "$source" .cpp)"
