#!/bin/sh
# What a newcomer does first, in the project that scripts/check-dist.sh has made.
set -eu
echo "== As $(id -un)"
home=$(mktemp -d)
chmod 755 "$home"
started=''
finish() {
    for process in $started; do
        kill "$process"
        wait "$process"
    done
    rm -rf "$home"
}
trap finish EXIT
export HOME="$home" SLOTWISE_DATA_DIR="$home/data"

# prints EXPECTED COMMAND
prints() {
    expected=$1
    shift
    printed=$("$@")
    [ "$printed" = "$expected" ] || { echo "error: $* printed '$printed', not '$expected'" >&2 && exit 1; }
    echo "$*: $printed"
}

slotwise demo

mkfifo "$home/url"
slotwise dev --listen 127.0.0.1:0 >"$home/url" &
started=$!
read -r DATABASE_URL <"$home/url"
export DATABASE_URL

python -m slotwise worker tasks:app &
worker=$!
started="$worker $started"
prints 3 python main.py

# The two examples have a kind of the same name, so only one worker runs at a time.
started=${started#* }
kill "$worker"
wait "$worker"
node_modules/.bin/slotwise-worker ./tasks.js &
started="$! $started"
prints 4 node main.js
