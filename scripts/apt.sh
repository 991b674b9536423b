#!/bin/sh
# Install Debian or Ubuntu packages. Fails, without a word, on any other system.
set -eu
command -v apt-get >/dev/null
[ "$(id -u)" = 0 ] && sudo= || sudo=sudo
echo "Installing with apt-get: $*"
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >/dev/null
