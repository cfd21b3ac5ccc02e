#!/bin/sh
# Makes target/python, or for a version such as 3.13 target/python3.13, with what the Python checks and tests need.
set -eu
cd "$(dirname "$0")/.."

version=${1:-}
environment=target/python$version
requirements=sdk/python/requirements-dev.txt

if cmp -s "$requirements" "$environment/requirements.txt" && "$environment/bin/python" -c 'import psycopg'; then exit; fi

python=python${version:-3}
if ! "$python" -c 'import ensurepip' 2>/dev/null; then
    if ! command -v micromamba >/dev/null; then
        echo "error: put $python on your path, or install micromamba (https://mamba.readthedocs.io) to have it fetched" >&2
        exit 1
    fi
    micromamba create -qy -p "$PWD/target/tools/$python" -c conda-forge "python=${version:-3}"
    python=target/tools/$python/bin/python
fi

"$python" -m venv --clear "$environment"
"$environment/bin/pip" install --quiet --disable-pip-version-check -r "$requirements"
cp "$requirements" "$environment/requirements.txt"
