#!/bin/sh
# Usage: fetch.sh FOLDER
# Unpacks Debian 12's Compute Library for arm64 into FOLDER/packages. It needs no root, and apt gets
# package lists of its own, so the system's architectures stay as they are.
set -eu
[ ! -d "$1/packages" ] || exit 0
mkdir -p "$1"
work=$(mktemp -d "$1/fetch.XXXXXX") # On the same disk, so that the folder appears whole.
chmod 755 "$work"
trap 'rm -rf "$work"' EXIT
(
    cd "$work"
    mkdir -p lists/partial
    set -- -qq -o "Dir::State::lists=$PWD/lists" -o "Dir::Cache=$PWD" -o Acquire::Languages=none \
        -o APT::Architecture=arm64 -o APT::Architectures=arm64
    apt-get "$@" update
    apt-get "$@" download 'libarm-compute-dev=20.08*'
    dpkg -x ./*.deb packages
)
mv "$work/packages" "$1/"
