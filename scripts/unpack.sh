#!/bin/sh
# Usage: unpack.sh FOLDER ARCHITECTURE PACKAGE...
# Unpacks Debian's packages into FOLDER/packages, unless that is there. It needs no root, installs
# nothing, and gives apt lists of its own, so the system's architectures stay as they are.
set -eu
[ ! -d "$1/packages" ] || exit 0
mkdir -p "$1"
folder=$(cd "$1" && pwd) architecture=$2
shift 2
work=$(mktemp -d "$folder/fetch.XXXXXX") # On the same disk, so that the folder appears whole.
chmod 755 "$work"
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial
own_apt() {
    apt-get -qq -o "Dir::State::lists=$work/lists" -o "Dir::Cache=$work" -o Acquire::Languages=none \
        -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture" "$@"
}
own_apt update
own_apt download "$@"
for package in *.deb; do dpkg -x "$package" packages; done
mv packages "$folder/"
