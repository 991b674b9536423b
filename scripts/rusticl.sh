#!/bin/sh
# Usage: rusticl.sh FOLDER
# Unpacks Debian 12's rusticl. To use it, set OCL_ICD_VENDORS=FOLDER/vendors RUSTICL_ENABLE=llvmpipe.
set -eu
mkdir -p "$1/vendors"
folder=$(cd "$1" && pwd)
if [ ! -d "$folder/packages" ]; then
    work=$(mktemp -d "$folder/fetch.XXXXXX") # On the same disk, so that the folder appears whole.
    chmod 755 "$work"
    trap 'rm -rf "$work"' EXIT
    cd "$work"
    mkdir -p lists/partial
    set -- -qq -o "Dir::State::lists=$PWD/lists" -o "Dir::Cache=$PWD" -o Acquire::Languages=none
    apt-get "$@" update
    apt-get "$@" download 'mesa-opencl-icd=22.3*'
    dpkg -x ./*.deb packages
    mv packages "$folder/"
fi
ls "$folder"/packages/usr/lib/*/libRusticlOpenCL.so.1 >"$folder/vendors/rusticl.icd"
