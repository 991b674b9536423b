#!/bin/sh
# Usage: rusticl.sh FOLDER
# Unpacks Debian 12's rusticl. To use it, set OCL_ICD_VENDORS=FOLDER/vendors RUSTICL_ENABLE=llvmpipe.
set -eu
mkdir -p "$1/vendors"
folder=$(cd "$1" && pwd)
"$(dirname "$0")/unpack.sh" "$folder" "$(dpkg --print-architecture)" 'mesa-opencl-icd=22.3*'
ls "$folder"/packages/usr/lib/*/libRusticlOpenCL.so.1 >"$folder/vendors/rusticl.icd"
