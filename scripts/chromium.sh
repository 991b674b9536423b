#!/bin/sh
# Makes sure that there is a browser in which to test the page.
set -eu
command -v chromium >/dev/null || "$(dirname "$0")/apt.sh" chromium fonts-dejavu-core ||
    { echo "The tests need chromium on the PATH; install it." >&2; exit 2; }
