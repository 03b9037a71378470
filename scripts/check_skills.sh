#!/bin/sh
# Checks the skills that talaria ships and writes with the Agent Skills specification's validator. Needs pip.
set -eu
cd "$(dirname "$0")/.."
mkdir -p target
venv="$PWD/target/skills-ref"
[ -x "$venv/bin/pip" ] || python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check --upgrade skills-ref
SKILLS_VALIDATOR="$venv/bin/agentskills" cargo test --test it skills::formats -- --ignored
