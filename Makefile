# Debian keeps pgbouncer in /usr/sbin, which only root has on its path. scripts/install.sh fills target/tools.
export PATH := $(CURDIR)/target/tools/node/bin:$(PATH):/usr/sbin:$(CURDIR)/target/tools/usr/bin

SHELL_SCRIPTS := .ci/run $(shell find scripts src tests -name '*.sh')

# With the examples, dependencies have the features that they have in the tests, and are not built twice.
BUILD := cargo build --locked --all-features --bins --examples

INTEGRATION := cargo test --locked --all-features --test integration --

COMPARE := --manifest-path benches/compare/Cargo.toml --target-dir target

.PHONY: demo dist test test-full soak fuzz lint check-package compare
.PHONY: test-rust test-deploy test-slow test-surroundings test-versions
.PHONY: test-python lint-python test-typescript lint-typescript test-conformance test-manual

# A tour of the product, on a private Postgres.
demo:
	@scripts/install.sh demo
	cargo run --locked -- demo

# The wheels, the npm package, the crate and an archive of the binary, in dist/.
dist: sdk/typescript/node_modules
	@scripts/install.sh dist
	scripts/dist.sh

# Needs only Rust and the system's package manager, and ends with a list of what it has left out.
test:
	@scripts/install.sh test
	@scripts/test.sh

# Everything. What no distribution has comes from conda-forge, through micromamba.
test-full:
	@scripts/install.sh test-full
	@scripts/test.sh --full

# SKIP leaves out the tests that have one of its words in their names.
test-rust: sdk/typescript/node_modules
	@scripts/install.sh test
	@scripts/build-release.sh >/dev/null
	cargo test --locked --all-features --no-fail-fast -- $(addprefix --skip ,$(SKIP))

# The Python package, against a debug build or the binary that SLOTWISE_BIN names. PYTHON_VERSION=3.10 chooses a Python.
test-python:
	@scripts/install.sh test-python
	@scripts/python-env.sh $(PYTHON_VERSION)
	$(if $(SLOTWISE_BIN),,$(BUILD))
	SLOTWISE_BIN=$(abspath $(or $(SLOTWISE_BIN),target/debug/slotwise)) \
		target/python$(PYTHON_VERSION)/bin/python -m pytest --quiet -ra sdk/python

# The same cases for the workers of every language. CASES="typescript and failover" chooses some.
test-conformance: sdk/typescript/node_modules
	@scripts/install.sh test-conformance
	$(BUILD)
	cd sdk/typescript && npm run --silent build
	target/python/bin/python -m pytest --quiet -ra tests/conformance -k "$(CASES)"

# Follows each page of the manual as a reader would. PAGES=tutorial chooses some.
test-manual: sdk/typescript/node_modules
	@scripts/install.sh test-conformance
	$(if $(SLOTWISE_BIN),,$(BUILD))
	cd sdk/typescript && npm run --silent build
	SLOTWISE_BIN=$(abspath $(or $(SLOTWISE_BIN),target/debug/slotwise)) \
		target/python/bin/python -m pytest --quiet -ra tests/manual -k "$(PAGES)"

# The manifests, the compose file and the Kubernetes back end, against a real API server.
test-deploy:
	@scripts/install.sh test-deploy
	$(INTEGRATION) --ignored deploy::

# The other ignored tests, but for the storm's, which are its worker processes or part of `make soak`.
test-slow:
	@scripts/install.sh test-full
	$(INTEGRATION) --ignored --skip deploy:: --skip storm::

# The integration tests on a database that is set up as TEST_SURROUNDINGS says.
test-surroundings: sdk/typescript/node_modules
	@scripts/install.sh test
	$(INTEGRATION)

# The tests on the oldest and the newest supported Postgres.
test-versions:
	scripts/with-postgres.sh 14 $(MAKE) test; oldest=$$?; scripts/with-postgres.sh 18 $(MAKE) test && exit $$oldest

# The fault test without each of three fences, and then at full size. STORM_SEED chooses other jobs and faults.
soak: sdk/typescript/node_modules
	@scripts/install.sh test
	@scripts/build-release.sh >/dev/null
	$(INTEGRATION) --ignored --nocapture storm::fences::
	STORM_JOBS=100000 STORM_FAULTS=1000 $(INTEGRATION) --nocapture storm_of_faults

# The fuzzers of the parsers, one at a time. FUZZER=fuzz::selectors chooses one, and FUZZ_SEED repeats a run.
fuzz:
	@scripts/install.sh demo
	FUZZ_SECONDS=$(or $(FUZZ_SECONDS),600) FUZZ_SEED=$(or $(FUZZ_SEED),$$(date +%s)) \
		cargo test --locked --all-features --lib -- $(or $(FUZZER),fuzz::) --nocapture --test-threads 1

lint:
	@scripts/install.sh lint
	cargo fmt --check
	cargo clippy --locked --all-targets --all-features -- -D warnings
	cargo clippy --locked --all-targets -- -D warnings
	cargo clippy --locked --no-default-features -- -D warnings
	RUSTDOCFLAGS='-D warnings' cargo doc --locked --all-features --no-deps
	shellcheck $(SHELL_SCRIPTS)
	$(MAKE) lint-typescript
	npx --yes --package typescript@5.9.3 tsc --noEmit --strict --allowJs --checkJs --target es2022 --module es2022 \
		--moduleDetection force src/web/dashboard/assets/*.js src/web/dashboard/assets/vendor/idiomorph.d.ts
	RUSTDOC=$(CURDIR)/scripts/rustdoc-json.sh cargo rustdoc --locked --lib --all-features
	cargo test --locked --all-features --test public_api
	cargo fmt --check --manifest-path tests/consumer/Cargo.toml
	cargo fmt --check --manifest-path benches/compare/Cargo.toml
	cargo clippy $(COMPARE) -- -D warnings
	cd benches/compare/node && npm ci --silent && npm run --silent check-types
	$(MAKE) lint-python

lint-python: target/python-compare/requirements.txt
	@scripts/install.sh lint-python
	target/python/bin/ruff format --no-cache --check sdk/python tests/conformance tests/manual benches/compare/python scripts
	target/python/bin/ruff check --no-cache sdk/python tests/conformance tests/manual benches/compare/python scripts \
		examples/python examples/pytorch examples/embeddings examples/service
	cd sdk/python && ../../target/python/bin/mypy --cache-dir ../../target/mypy-sdk
	cd tests/conformance && ../../target/python/bin/mypy --cache-dir ../../target/mypy-sdk
	cd tests/manual && ../../target/python/bin/mypy --cache-dir ../../target/mypy-sdk
	target/python/bin/mypy --strict --cache-dir target/mypy examples/python examples/service scripts
	target/python/bin/mypy --strict --cache-dir target/mypy --config-file examples/pytorch/mypy.ini examples/pytorch
	target/python/bin/mypy --strict --cache-dir target/mypy --config-file examples/embeddings/mypy.ini examples/embeddings
	target/python/bin/mypy --strict --cache-dir target/mypy-compare --config-file benches/compare/python/mypy.ini \
		--python-executable target/python-compare/bin/python benches/compare/python

# An environment of its own keeps the peer out of the package's tests.
target/python-compare/requirements.txt: benches/compare/python/requirements.txt
	@scripts/install.sh lint-python
	target/python/bin/python -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check -r $<
	cp $< $@

# Biome also checks the dashboard's assets and the comparison's worker.
lint-typescript: sdk/typescript/node_modules
	npx --yes @biomejs/biome@2.6.11 ci --error-on-warnings
	cd sdk/typescript && npm run --silent build

# The TypeScript package, against a debug build or the binary that SLOTWISE_BIN names.
test-typescript: sdk/typescript/node_modules
	@scripts/install.sh test-typescript
	$(if $(SLOTWISE_BIN),,$(BUILD))
	cd sdk/typescript && SLOTWISE_BIN=$(abspath $(or $(SLOTWISE_BIN),target/debug/slotwise)) npm test

sdk/typescript/node_modules: sdk/typescript/package-lock.json
	@scripts/install.sh lint-typescript
	cd sdk/typescript && npm ci --silent
	@touch $@

# Installs and uses each package, and the source.
check-package: dist
	@scripts/install.sh check-package
	scripts/check-dist.sh
	scripts/check-package.sh

# Measures slotwise beside its peers. ROWS="work-off latency --runs 5" chooses what; ROWS=--help lists the rows.
# Not with `cargo run`, whose variables would reach the build that two rows start, and make it compile everything again.
compare: target/python-compare/requirements.txt
	@scripts/install.sh compare
	cd benches/compare/node && npm ci --silent
	$(MAKE) sdk/typescript/node_modules && cd sdk/typescript && npm run --silent build
	cargo build --release $(COMPARE)
	target/release/compare $(ROWS)
