#!/bin/sh
# Stores a database of the present schema revision in tests/fixtures, for every later release to upgrade. Run it for each
# release that adds a migration, on the oldest supported Postgres, whose dumps all later ones can restore:
#     scripts/with-postgres.sh 14 scripts/make-fixture.sh
# Until the release, a change under sql/ needs another run. Afterwards a stored fixture is never made again.
set -eu
cd "$(dirname "$0")/.."
PATH="${PG_BIN:?must name the programs of the oldest supported Postgres}:$PATH"
export SLOTWISE="${SLOTWISE:-cargo run --quiet --}"

data=$(mktemp -d)
as_server=
# Postgres refuses to run as root.
if [ "$(id -u)" = 0 ]; then
    chown nobody "$data"
    as_server="setpriv --reuid nobody --regid $(id -g nobody) --clear-groups"
fi
server() (cd / && $as_server "$@" >/dev/null)
trap 'server pg_ctl stop --pgdata "$data" --mode immediate; rm -rf "$data"' EXIT
server initdb --pgdata "$data" --username postgres --auth trust --encoding UTF8 --no-locale --no-sync
server pg_ctl start --pgdata "$data" --log "$data/log" --options "-c listen_addresses= -k $data"
export DATABASE_URL="host=$data port=5432 user=postgres dbname=postgres"

$SLOTWISE migrate
psql --quiet --no-psqlrc --output /dev/null --file tests/fixtures/fill.sql "$DATABASE_URL"
revision=$(psql --no-psqlrc --tuples-only --no-align --command 'select slotwise.schema_revision()' "$DATABASE_URL")
pg_dump --format custom --no-owner --file "tests/fixtures/schema-$revision.dump" "$DATABASE_URL"
