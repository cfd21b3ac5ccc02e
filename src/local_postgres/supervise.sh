#!/bin/sh
# Runs one Postgres server for as long as standard input stays open. The kernel closes it however the owner ends.
# Standard output gets one line, the password, once the server is ready. Standard error is the log.
set -eu

bin=$1 home=$2 scratch=$3
exec 3>&1 1>&2

stop() {
    trap '' HUP INT TERM
    # A checkpoint is wasted on data that is about to be removed.
    if [ "$home" = "$scratch" ]; then mode=immediate; else mode=fast; fi
    if [ -n "$started" ]; then "$bin/pg_ctl" stop --silent --mode "$mode" || true; fi
    rm -rf "$scratch"
}
started=
trap stop EXIT
trap 'exit 1' HUP INT PIPE TERM

umask 077
if [ ! -d "$PGDATA" ]; then
    printf '%s\n' "$NEW_PASSWORD" >"$home/password"
    if [ "$home" = "$scratch" ]; then sync=--no-sync; else sync=; fi
    # Built aside, so that an interrupted first start leaves nothing half made.
    rm -rf "$PGDATA.new"
    "$bin/initdb" --pgdata "$PGDATA.new" --username postgres --pwfile "$home/password" --encoding UTF8 --no-locale \
        --auth-local trust --auth-host scram-sha-256 ${sync:+"$sync"} >/dev/null
    echo "include 'local.conf'" >>"$PGDATA.new/postgresql.conf"
    mv "$PGDATA.new" "$PGDATA"
fi

printf '%s' "$SETTINGS" >"$PGDATA/local.conf"
"$bin/pg_ctl" start --silent --timeout 600 3>&-
started=yes
cat "$home/password" >&3
read -r _ || true
