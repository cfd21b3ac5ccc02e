#!/bin/sh
# Builds this machine's packages into dist/. docs/reference/installing.md says what each is.
set -eu
cd "$(dirname "$0")/.."
dist=$PWD/dist
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# An environment of its own, so that the tests need no maturin.
tools=target/python-dist/bin
if ! "$tools/maturin" --version >/dev/null 2>&1; then
    python3 -m venv --clear target/python-dist
    "$tools/pip" install --quiet --disable-pip-version-check 'maturin>=1.9,<2'
fi

version=$(cargo pkgid --locked | sed 's/.*[#@]//')
platform=$(rustc --print host-tuple)
rm -rf "$dist"
mkdir "$dist"

# maturin reads from the binary which systems can run it, and tags the wheel so.
"$tools/python" scripts/third_party_licenses.py >sdk/python-cli/LICENSE-THIRD-PARTY
(cd sdk/python-cli && "../../$tools/maturin" build --release --out "$dist")
"$tools/pip" wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$dist" ./sdk/python

(cd sdk/typescript && npm pack --silent --pack-destination "$dist" >/dev/null)

cargo package --quiet --locked --no-verify --allow-dirty --target-dir "$scratch"
cp "$scratch/package/slotwise-$version.crate" "$dist"

# The archive has the very binary of the wheel.
archive=slotwise-$version-$platform
"$tools/python" -m zipfile --extract "$dist"/slotwise_cli-*.whl "$scratch/wheel"
mkdir "$scratch/$archive"
install -m 755 "$scratch"/wheel/*.data/scripts/slotwise "$scratch/$archive"
cp README.md sdk/python-cli/LICENSE-* "$scratch/$archive"
tar -czf "$dist/$archive.tar.gz" -C "$scratch" "$archive"

cd "$dist"
if command -v sha256sum >/dev/null; then sha256sum slotwise*; else shasum -a 256 slotwise*; fi >SHA256SUMS
ls -lh
