#!/bin/bash
# The shell of one page. `Interpreter` in reader.py says how it is driven.
set -o pipefail

started=()

# What `slotwise dev` prints once it is ready.
printed_url() {
    until grep --no-filename --max-count 1 '^postgres.*://' "${snippet%/*}"/*.out; do
        kill -0 "${started[-1]}" || return
        sleep 0.1
    done
}

# One that the page has killed has a status above 128.
check_background_processes() {
    for pid in "${started[@]}"; do
        if ! kill -0 "$pid" 2>/dev/null && ! { wait "$pid" || (($? > 128)); }; then
            echo "a background process has failed; the page printed:"
            grep --no-filename --binary-files without-match --exclude "${snippet##*/}.out" '' "${snippet%/*}"/*.out
            return 1
        fi
    done
}

while read -r snippet; do
    set -e
    # shellcheck source=/dev/null
    source "$snippet" </dev/null >"$snippet.out" 2>&1
    echo $?
done
