#!/bin/sh
# Installs the packages in dist/ as someone without Rust would, and runs scripts/first-steps.sh with them.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# Under root, Postgres and the second run are other users'.
chmod 755 "$scratch"
cd "$scratch"

(cd "$root/dist" && if command -v sha256sum >/dev/null; then sha256sum -c SHA256SUMS; else shasum -a 256 -c SHA256SUMS; fi)

# pip_into ENVIRONMENT ARGUMENTS: only wheels are taken, so nothing is compiled.
pip_into() {
    environment=$1
    shift
    # The system's Python comes first, since another user may be unable to reach one under a home directory.
    for python in /usr/bin/python3 python3; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then break; fi
    done
    [ -d "$environment" ] || "$python" -m venv --without-pip "$environment"
    "$root/target/python/bin/pip" --python "$environment/bin/python" install --quiet --disable-pip-version-check \
        --only-binary :all: "$@"
}

echo "== The SDK alone, and then its extra"
pip_into sdk "$root"/dist/slotwise-*.whl
sdk/bin/python -c 'import slotwise'
[ ! -e sdk/bin/slotwise ]
pip_into sdk --no-index --find-links "$root/dist" 'slotwise[cli]'
sdk/bin/slotwise --version

echo "== The archive"
mkdir archive
tar -xzf "$root"/dist/slotwise-*.tar.gz -C archive --strip-components 1
cmp archive/slotwise sdk/bin/slotwise
archive/slotwise --version
ls archive/LICENSE-MIT archive/LICENSE-APACHE archive/LICENSE-THIRD-PARTY

# block PAGE LANGUAGE NUMBER
block() {
    awk -v opening="\`\`\`$2" -v wanted="$3" '/^```/ { inside = $1 == opening && ++seen == wanted; next } inside' \
        "$root/docs/reference/$1"
}

echo "== The wheels and the npm package, with the first example of each guide"
pip_into venv "$root"/dist/*.whl
block python.md python 1 >tasks.py
block python.md python 2 >main.py
block typescript.md ts 1 >tasks.ts
block typescript.md ts 2 >main.ts
echo '{"private": true}' >package.json
npm install --silent "$root"/dist/slotwise-*.tgz
"$root/sdk/typescript/node_modules/.bin/tsc" --strict --target es2022 --module nodenext tasks.ts main.ts

cp "$root/scripts/first-steps.sh" .
cp "$(node --print process.execPath)" venv/bin/
chmod -R a+rX .
# first_steps [COMMAND THAT CHANGES THE USER]
first_steps() {
    "$@" env -i PATH="$scratch/venv/bin:/usr/bin:/bin" PG_BIN="${PG_BIN-}" sh first-steps.sh
}
first_steps
if [ "$(id -u)" = 0 ]; then
    first_steps setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups
else
    echo "Left out: the same as root."
fi
