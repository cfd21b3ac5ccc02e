#!/bin/sh
# Runs a command with PG_BIN naming that major version of Postgres, from conda-forge: with-postgres.sh 18 make test
set -eu
command -v micromamba >/dev/null || { echo "error: this needs micromamba (https://mamba.readthedocs.io)" >&2; exit 1; }

# Not under target/, since under root Postgres runs as another user, who may be unable to enter the checkout.
prefix=$(mktemp -d)
trap 'rm -rf "$prefix"' EXIT
chmod 755 "$prefix"
micromamba create --quiet --yes --prefix "$prefix/postgres" --channel conda-forge "postgresql=$1"
shift
PG_BIN="$prefix/postgres/bin" "$@"
