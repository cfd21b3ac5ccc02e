#!/bin/sh
# rustdoc with its JSON output allowed. Set for cargo itself, this variable would rebuild every dependency.
RUSTC_BOOTSTRAP=1 exec rustdoc "$@" -Z unstable-options --output-format json
