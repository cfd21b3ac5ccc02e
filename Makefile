# Debian keeps pgbouncer in /usr/sbin, which only root has on its path. scripts/install.sh unpacks promtool.
export PATH := $(PATH):/usr/sbin:$(CURDIR)/target/tools/usr/bin

SHELL_SCRIPTS := .ci/run $(shell find scripts src -name '*.sh')

.PHONY: demo test soak lint

# Shows jobs being placed on a mixed fleet, on a private Postgres.
demo:
	@scripts/install.sh demo
	cargo run --locked -- demo

test:
	@scripts/install.sh test
	cargo test --locked --all-features --no-fail-fast

# The fault test at full size. STORM_SEED chooses other jobs and faults.
soak:
	@scripts/install.sh test
	STORM_JOBS=100000 STORM_FAULTS=200 cargo test --locked --test integration storm_of_faults -- --nocapture

lint:
	@scripts/install.sh lint
	cargo fmt --check
	cargo clippy --locked --all-targets --all-features -- -D warnings
	cargo clippy --locked --no-default-features -- -D warnings
	RUSTDOCFLAGS='-D warnings' cargo doc --locked --all-features --no-deps
	shellcheck $(SHELL_SCRIPTS)
	npx --yes @biomejs/biome@2.6.11 ci --error-on-warnings
	npx --yes --package typescript@5.9.3 tsc --noEmit --strict --allowJs --checkJs --target es2022 --module es2022 \
		--moduleDetection force src/web/dashboard/assets/refresh.js
