#!/usr/bin/env bash
# The table of docs/speed.md. See --help.
exec "${PYTHON:-python3}" "$(dirname "$0")/speed.py" "$@"
