#!/bin/sh
# Usage: fetch.sh FOLDER
# Unpacks Debian 12's Compute Library for arm64 into FOLDER/packages.
set -eu
"$(dirname "$0")/../../scripts/unpack.sh" "$1" arm64 'libarm-compute-dev=20.08*'
