#!/bin/sh
# Installs the programs that a make target needs and this machine lacks, or says how to: install.sh TARGET
# Only test-full needs more than the system's package manager.
set -eu
cd "$(dirname "$0")/.."

for_tests="postgres python npm pgbouncer"
for_rust_tests="$for_tests faketime openssl pgrep curl chromedriver promtool axe"
case "${1:-}" in
demo) needs="postgres" ;;
dist) needs="python npm" ;;
check-package | compare) needs="postgres python npm" ;;
test) needs=$for_rust_tests ;;
test-python) needs="postgres python pgbouncer pgrep" ;;
test-typescript) needs="postgres npm pgbouncer recent_node" ;;
test-conformance) needs=$for_tests ;;
test-deploy) needs="postgres curl cluster_tools" ;;
test-full) needs="$for_rust_tests browser fetched_node cluster_tools torch" ;;
lint) needs="python npm shellcheck rust_components" ;;
lint-python) needs="python" ;;
lint-typescript) needs="npm" ;;
*) echo "error: install.sh knows no make target '${1:-}'" >&2 && exit 1 ;;
esac

fail() {
    echo "error: $1" >&2
    exit 1
}

has() {
    command -v "$1" >/dev/null
}

# Looks where src/local_postgres/programs.rs does.
has_postgres() {
    for server in "${PG_BIN:-/nowhere}/postgres" "$(command -v postgres)" /usr/lib/postgresql/*/bin/postgres \
        /usr/pgsql-*/bin/postgres /usr/lib/postgresql*/bin/postgres \
        /opt/homebrew/opt/postgresql@*/bin/postgres /usr/local/opt/postgresql@*/bin/postgres; do
        if [ -x "$server" ]; then return 0; fi
    done
    return 1
}

# Looks where tests/integration/deploy/mod.rs does.
has_cluster_tools() {
    for tool in kube-apiserver etcd docker-compose; do
        [ -x "target/tools/conda/bin/$tool" ] || has "$tool" || return 1
    done
}

# Looks where tests/integration/command/pytorch.rs does.
has_torch() {
    PATH="target/tools/torch/bin:$PATH" python3 -c 'import torch.distributed' 2>/dev/null
}

if [ "$(id -u)" = 0 ]; then sudo=''; else sudo='sudo '; fi

# want DEBIAN_PACKAGE FEDORA_PACKAGE HOMEBREW_FORMULA
debian='' fedora='' homebrew=''
want() {
    debian="$debian $1" fedora="$fedora $2" homebrew="$homebrew $3"
}

install_wanted() {
    if has apt-get; then
        install="${sudo}apt-get update -qq; ${sudo}env DEBIAN_FRONTEND=noninteractive apt-get install -qqy$debian"
    elif has dnf; then
        install="${sudo}dnf install -y$fedora"
    elif has brew; then
        install="brew install$homebrew"
    else
        fail "found none of apt-get, dnf and brew; install these with your package manager:$debian"
    fi
    echo "Installing what is missing: $install" >&2
    sh -c "$install" || fail "the installation failed; run this yourself, then try again: $install"
}

# Installing Debian's package would start a Prometheus server, so it is only unpacked, where the Makefile looks.
unpack_promtool() {
    echo "Unpacking promtool into target/tools" >&2
    sh -c "${sudo}apt-get update -qq" || true
    if apt-cache show promtool 2>/dev/null | grep -q .; then package=promtool; else package=prometheus; fi
    mkdir -p target/tools
    (cd target/tools && apt-get download -qq "$package" && dpkg-deb --extract "$package"_*.deb . && rm ./*.deb) ||
        fail "could not unpack promtool; put it on your path, then try again"
}

# The check of the dashboard's accessibility, installed where tests/integration/support/browser.rs looks.
install_axe() {
    mkdir -p target/tools
    npm install --silent --no-save --ignore-scripts --prefix target/tools axe-core@4.14.1 ||
        fail "could not install axe-core into target/tools with npm"
}

# from_conda_forge FOLDER PACKAGES WHAT_TO_DO_INSTEAD
from_conda_forge() {
    create="micromamba create -qy -p $PWD/target/tools/$1 -c conda-forge $2"
    has micromamba || fail "$3, or install micromamba (https://mamba.readthedocs.io) and try again, which runs: $create"
    echo "Installing what is missing: $create" >&2
    # shellcheck disable=SC2086
    micromamba create -qy -p "$PWD/target/tools/$1" -c conda-forge $2 || fail "the installation failed; $3"
}

# First the system's packages, in one call.
for need in $needs; do
    case $need in
    postgres) has_postgres || want postgresql postgresql-server postgresql@17 ;;
    python) python3 -c 'import ensurepip' 2>/dev/null || want python3-venv python3 python ;;
    npm) has npm || want npm nodejs-npm node ;;
    pgbouncer | openssl | curl) has "$need" || want "$need" "$need" "$need" ;;
    faketime) has faketime || want faketime libfaketime libfaketime ;;
    pgrep) has pgrep || want procps procps-ng proctools ;;
    shellcheck) has shellcheck || want shellcheck ShellCheck shellcheck ;;
    chromedriver) has chromedriver || want "chromium chromium-driver" "chromium chromedriver" "chromium chromedriver" ;;
    promtool) has promtool || has apt-get || want prometheus prometheus prometheus ;;
    esac
done
if [ -n "$debian" ]; then install_wanted; fi

# Then what goes into target/, and what can only be checked.
for need in $needs; do
    case $need in
    python) scripts/python-env.sh ;;
    promtool) has promtool || [ -x target/tools/usr/bin/promtool ] || unpack_promtool ;;
    axe) [ -f target/tools/node_modules/axe-core/axe.min.js ] || install_axe ;;
    rust_components) { cargo fmt --version && cargo clippy --version; } >/dev/null 2>&1 || rustup component add rustfmt clippy ;;
    browser) scripts/can-run.sh browser || fail "chromedriver does not start; put one that does on your path" ;;
    recent_node) scripts/can-run.sh typescript || fail "put Node 20 or later on your path, not $(node --version)" ;;
    fetched_node) scripts/can-run.sh typescript || from_conda_forge node nodejs=22 "put Node 20 or later on your path" ;;
    cluster_tools)
        has_cluster_tools || from_conda_forge conda "kubernetes-server etcd docker-compose" \
            "put kube-apiserver, etcd and docker-compose on your path"
        ;;
    # On Linux, PyPI's build brings gigabytes of CUDA along.
    torch) has_torch || from_conda_forge torch pytorch-cpu "install torch for python3" ;;
    esac
done
