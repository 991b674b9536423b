#!/bin/sh
# Usage: venv.sh PYTHON FOLDER. Makes a virtual environment.
set -eu
if ! "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "tvgen needs Python 3.11 or later; name one, as in: make demo PYTHON=python3.12" >&2
    exit 2
fi
# Debian and Ubuntu package this part of Python apart.
if ! "$1" -c 'import ensurepip' 2>/dev/null; then
    "$(dirname "$0")/apt.sh" "$("$1" -c 'import sys; print("python3.%d-venv" % sys.version_info[1])')"
fi
"$1" -m venv "$2"
