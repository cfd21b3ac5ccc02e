#!/bin/sh
# Uses the source as others will: installed from the last commit, installed from the crate in dist/, and as a dependency.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'if [ -n "${dev:-}" ]; then kill "$dev"; wait "$dev"; fi; rm -rf "$scratch"' EXIT
# Under root, Postgres runs as another user.
chmod 755 "$scratch"
export CARGO_TARGET_DIR="$root/target/package-check"

install_and_run_demo() {
    cargo install --quiet --locked --debug --force --root "$scratch" "$@"
    (cd "$scratch" && bin/slotwise demo)
}

commit=$(git -C "$root" rev-parse HEAD)
python3 -m venv "$scratch/venv"
"$scratch/venv/bin/pip" install --quiet --disable-pip-version-check "git+file://$root@$commit#subdirectory=sdk/python"
(cd "$scratch" && venv/bin/python -m slotwise worker --help >/dev/null)

install_and_run_demo --git "file://$root" --rev "$commit" slotwise

tar -xzmf "$root"/dist/slotwise-*.crate -C "$scratch"
install_and_run_demo --path "$scratch"/slotwise-*

mkfifo "$scratch/url"
"$scratch/bin/slotwise" dev --data-dir "$scratch/data" >"$scratch/url" &
dev=$!
read -r DATABASE_URL <"$scratch/url"
export DATABASE_URL

# The tests have every feature, so only here can a binary be asked for one that it lacks.
"$scratch/bin/slotwise" provision --backend kubernetes --kind k --max-workers 1 -- true 2>&1 | grep -e '--features kubernetes'

cp "$root/Cargo.lock" "$root/tests/consumer/"
cargo run --quiet --manifest-path "$root/tests/consumer/Cargo.toml"
cargo clippy --quiet --manifest-path "$root/tests/consumer/Cargo.toml" -- -D warnings
