#!/bin/sh
# Makes each part of `make test`, or with --full of `make test-full`. One that fails does not stop the others.
# At the end it names what was left out, and what failed.
set -eu
cd "$(dirname "$0")/.."

failed='' left_out=''
part() {
    echo "== make $*"
    make --no-print-directory "$@" || failed="$failed\n  make $*"
}
leave_out() {
    left_out="$left_out\n  $1"
}

skip='' chosen=''
if ! scripts/can-run.sh browser; then
    skip=browser
    leave_out "the dashboard in a browser: chromedriver does not start here"
fi
if ! scripts/can-run.sh typescript; then
    skip="$skip storm" chosen="not typescript"
    leave_out "the TypeScript package, and the storm of faults, which has its worker: they need Node 20, not $(node --version)"
fi

part test-rust ${skip:+"SKIP=$skip"}
part test-python
if [ -z "$chosen" ]; then part test-typescript; fi
part test-conformance ${chosen:+"CASES=$chosen"}
part test-manual ${chosen:+"PAGES=$chosen"}

if [ "${1-}" = --full ]; then
    part test-deploy
    part test-slow
    # tests/integration/support/surroundings.rs says what these are.
    part test-surroundings TEST_SURROUNDINGS=publication
    part test-surroundings TEST_SURROUNDINGS=odd-settings
    part test-python PYTHON_VERSION=3.10
    part test-python PYTHON_VERSION=3.13
    part test-versions
    part check-package
else
    leave_out "Kubernetes, Compose, PyTorch, and the tests that write gigabytes, which are marked above as ignored"
    leave_out "other versions of Postgres and Python; on a Python before 3.12, Django's tasks"
    leave_out "a database with a publication, or with odd settings"
    leave_out "building and installing the packages"
fi

if [ -n "$left_out" ]; then printf '\n%s%b\n' "Left out, for make test-full:" "$left_out"; fi
if [ -n "$failed" ]; then
    printf '\n%s%b\n' "Failed:" "$failed" >&2
    exit 1
fi
printf '\nAll that ran has passed.\n'
