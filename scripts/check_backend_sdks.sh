#!/bin/sh
# Checks the Daytona, Vercel and Modal backends against the newest Python SDKs. Needs pip; calls no service and needs no key.
set -eu
cd "$(dirname "$0")/.."
mkdir -p target
venv="$PWD/target/backend-sdks"
[ -x "$venv/bin/pip" ] || python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check --upgrade daytona vercel modal mypy
"$venv/bin/mypy" --strict --cache-dir "$venv/mypy" src/sandbox/remote/modal_shell.py tests/it/backends/modal_stand_in.py
SDK_PYTHON="$venv/bin/python" cargo test --test it backends::sdks -- --ignored --nocapture
