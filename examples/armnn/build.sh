#!/bin/sh
# Usage: build.sh FOLDER [PROGRAM.cpp]
# Builds FOLDER/runner, or another program on Arm NN. It needs g++ and tvcheck.
set -eu
here=$(dirname "$0") folder=${1:?usage: build.sh FOLDER [PROGRAM.cpp]}
source=${2:-$here/runner.cpp}
"$here/fetch.sh" "$folder"
usr=$(cd "$folder/packages/usr" && pwd)
lib=$usr/lib/$(g++ -print-multiarch)

starter=$(mktemp -d)
trap 'rm -rf "$starter"' EXIT
tvcheck --init c "$starter" >/dev/null
gcc -O2 -c "$starter/tvrunner.c" -o "$starter/tvrunner.o"
g++ -std=c++17 -Wall -Wextra -pthread -I "$starter" -isystem "$usr/include" \
    -DBACKENDS="\"$lib/armnn22\"" "$source" "$starter/tvrunner.o" \
    -L "$lib" -Xlinker -rpath -Xlinker "$lib" -larmnn -o "$folder/$(basename "$source" .cpp)"
