#!/bin/sh
# Usage: fetch.sh FOLDER
# Unpacks Debian 12's Arm NN into FOLDER/packages. It needs no root, and installs nothing.
set -eu
[ ! -d "$1/packages" ] || exit 0
mkdir -p "$1"
work=$(mktemp -d "$1/fetch.XXXXXX") # On the same disk, so that the folder appears whole.
chmod 755 "$work"
trap 'rm -rf "$work"' EXIT
(
    cd "$work"
    mkdir -p lists/partial
    set -- -qq -o "Dir::State::lists=$PWD/lists" -o "Dir::Cache=$PWD" -o Acquire::Languages=none
    apt-get "$@" update
    apt-get "$@" download 'libarmnn-dev=20.08*' 'libarmnn22=20.08*' \
        'libarmnn-cpuref-backend22=20.08*'
    for each in *.deb; do dpkg -x "$each" packages; done
)
mv "$work/packages" "$1/"
