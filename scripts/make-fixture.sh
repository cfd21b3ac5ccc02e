#!/bin/sh
# Stores a database of the present schema revision in tests/fixtures, for every later release to upgrade.
# Run it once for each release that adds a migration, with DATABASE_URL naming an empty database on the oldest
# supported Postgres. A stored fixture is never made again.
set -eu
cd "$(dirname "$0")/.."

export SLOTWISE="${SLOTWISE:-cargo run --quiet --}"
$SLOTWISE migrate
psql --quiet --no-psqlrc --output /dev/null --file tests/fixtures/fill.sql "$DATABASE_URL"
revision=$(psql --no-psqlrc --tuples-only --no-align --command 'select slotwise.schema_revision()' "$DATABASE_URL")
pg_dump --format custom --no-owner --file "tests/fixtures/schema-$revision.dump" "$DATABASE_URL"
