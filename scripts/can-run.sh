#!/bin/sh
# Succeeds if this machine can run those tests, for which a system's own packages may not do.
case "$1" in
# Debian 12 and Ubuntu 24.04 have Node 18.
typescript) node --eval 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)' ;;
# Ubuntu's Chromium is a snap, and a container gets only a stub of it.
browser) chromedriver --version ;;
*) false ;;
esac >/dev/null 2>&1
