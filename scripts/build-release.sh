#!/bin/sh
# Builds the previous release, or another commit, from git history, and prints the path of its binary:
#     build-release.sh [--release] [COMMIT]
# The binary is kept as FOLDER/PROFILE/slotwise, beside FOLDER/source. Several calls may run at once.
set -eu
commit=709fd911225b7b72736d1544780089698e1e2f79

fail() {
    echo "error: $1" >&2
    exit 1
}

cd "$(dirname "$0")/.."
profile=dev
if [ "${1-}" = --release ]; then
    profile=release
    shift
fi
case "$#:${1-}" in
    0:) ;;
    1:[!-]*) commit=$(git rev-parse --quiet --verify "$1^{commit}") || fail "this clone has no commit $1" ;;
    *) fail "usage: build-release.sh [--release] [COMMIT]" ;;
esac

folder="$PWD/target/releases/$commit"
binary="$folder/$profile/slotwise"
mkdir -p "$folder/$profile"
scratch=$(mktemp -d "$folder/scratch.XXXXXX")
trap 'rm -rf "$scratch"' EXIT

# Each step ends with a rename, so no other call sees half of it.
if [ ! -d "$folder/source" ]; then
    [ -e .git ] || fail "the previous release is built from git history, and this is no git checkout; clone the repository"
    git cat-file -e "$commit^{commit}" 2>/dev/null ||
        fail "this clone lacks commit $commit, the previous release; run: git fetch --unshallow"
    git archive --prefix source/ --output "$scratch/source.tar" "$commit"
    tar -xf "$scratch/source.tar" -C "$scratch"
    mv "$scratch/source" "$folder/" 2>/dev/null || [ -d "$folder/source" ] || fail "cannot write to $folder"
fi

if [ ! -x "$binary" ]; then
    # Cargo locks its target directory, so the first call compiles and the others wait for it.
    cargo install --locked --no-track --profile "$profile" --path "$folder/source" --target-dir "$folder/build" \
        --root "$scratch" >&2
    mv -f "$scratch/bin/slotwise" "$binary"
fi

echo "$binary"
