#!/bin/sh
# Checks the four wire formats against the vendors' newest Python SDKs. Needs pip; calls no provider and needs no key.
set -eu
cd "$(dirname "$0")/.."
mkdir -p target
venv="$PWD/target/sdks"
[ -x "$venv/bin/pip" ] || python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check --upgrade openai anthropic google-genai
SDK_PYTHON="$venv/bin/python" cargo test --test it formats::sdks -- --ignored --nocapture
