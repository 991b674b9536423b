#!/bin/sh
# Usage: fetch.sh FOLDER
# Unpacks Debian 12's Arm NN into FOLDER/packages. It needs no root, and installs nothing.
set -eu
"$(dirname "$0")/../../scripts/unpack.sh" "$1" "$(dpkg --print-architecture)" \
    'libarmnn-dev=20.08*' 'libarmnn22=20.08*' 'libarmnn-cpuref-backend22=20.08*'
