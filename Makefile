# `make help` lists the targets.

# The directory of recorded Azure traffic and of the Go provider's CRDs, verdicts and manifests.
EVIDENCE ?= ../shared
# Where `make sandbox` keeps its state and logs.
SANDBOX_DIR ?= target/sandbox
# How many seeds of the simulation a target runs. Pools, AKS and the controller loop get a share of that.
test: SEEDS ?= 200
conformance witnesses: SEEDS ?= 40
soak: SEEDS ?= 10000
SEED_COUNTS = SEEDS=$(SEEDS) POOL_SEEDS=$$(($(SEEDS) / 10)) AKS_SEEDS=$$(($(SEEDS) * 3 / 20)) LOOP_SEEDS=$$(($(SEEDS) / 40))
# `make conformance` puts every so-manyth recorded manifest to a real API server.
STRIDE ?= 1
# What `make test` and `make conformance` pass to each test binary, such as a filter or `--skip NAME`.
TEST_ARGS ?=
# A regular expression that selects the specs of `make e2e-specs`.
FOCUS ?=
# The flags of `make e2e-azure`, which has no default endpoint or credential.
ARGS ?=
# A directory in which the engine tests have logged their requests. Without one, `make witnesses` runs them.
REQUEST_LOG ?=
# The repository of the image that `make release` names. Its tag is the version.
IMAGE ?= localhost/capz

BIN := $(or $(CARGO_TARGET_DIR),target)/debug
LOG := $(abspath $(or $(REQUEST_LOG),$(dir $(BIN))request-log))

.PHONY: help tools build demo sandbox test conformance witnesses e2e-specs e2e-azure soak bench lint generate release

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

tools: ## Fetch etcd, Kubernetes and Cluster API into ~/.cache/capz
	hack/tools.sh

# Naming a test switches on the features that tests need, so `make test` compiles no crate again.
build: tools ## Build capz, azure-sim and sandbox into target/debug
	cargo build --workspace --bins --test e2e

demo: build ## Create a cluster on simulated Azure, show it and delete it
	$(BIN)/sandbox demo --dir target/demo

sandbox: build ## Run a management cluster on simulated Azure until interrupted
	$(BIN)/sandbox up --dir $(SANDBOX_DIR)

test: build ## Run every test, end to end included
	$(SEED_COUNTS) cargo test --workspace -- $(TEST_ARGS)
	cargo test --workspace --test agreement --test engine -- --ignored --skip the_recording --skip schemas:: --skip upstream:: --skip witnesses:: $(TEST_ARGS)

conformance: build witnesses ## Hold the provider and the simulator to the data in EVIDENCE
	EVIDENCE="$(abspath $(EVIDENCE))" SEEDS=$(SEEDS) cargo test --workspace --test engine -- --ignored --nocapture schemas:: upstream::
	EVIDENCE="$(abspath $(EVIDENCE))" STRIDE=$(STRIDE) \
		cargo test --workspace --test agreement --test conformance --test plan -- --ignored --nocapture \
		--skip on_the_tables $(TEST_ARGS)

witnesses: build ## Check that each request of the engine tests has a witness
ifeq ($(REQUEST_LOG),)
	rm -rf "$(LOG)"
	EVIDENCE="$(abspath $(EVIDENCE))" REQUEST_LOG="$(LOG)" $(SEED_COUNTS) \
		cargo test --workspace --test engine -- --include-ignored --skip schemas:: --skip witnesses::
endif
	EVIDENCE="$(abspath $(EVIDENCE))" REQUEST_LOG="$(LOG)" cargo test --workspace --test engine -- --ignored --nocapture witnesses::

e2e-specs: build ## Run Cluster API's own end-to-end specs on simulated Azure
	hack/e2e-specs.sh '$(FOCUS)'

e2e-azure: build ## Try the provider on the Azure that ARGS names; see docs/e2e-azure.md
	$(BIN)/sandbox e2e-azure --dir target/e2e-azure $(ARGS)

# Optimises only our own two crates, and so reuses the rest of the debug build.
soak: ## Run the engine's seeded simulation with many more seeds
	CRASH_AFTER_READS=1 $(SEED_COUNTS) \
		cargo test $(foreach crate,capz azure-sim,--config profile.dev.package.$(crate).opt-level=2) \
		--workspace --test engine -- --include-ignored --nocapture every_seed a_crash_after_any

bench: tools ## Measure a release build against its targets
	cargo build --release --workspace --bins
	$(dir $(BIN))release/sandbox bench --dir target/bench

lint: ## Check formatting and lints; shell scripts and Go too if their tools are installed
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- --deny warnings
	if command -v shellcheck >/dev/null; then shellcheck --external-sources hack/*.sh .ci/run $$(find src e2e -name '*.sh'); fi
	if command -v go >/dev/null; then ! gofmt -l hack/cluster-api | grep . && hack/go.sh vet -vettool=$(abspath hack/vet.sh) ./specs; fi

generate: ## Write crds/ and docs/api-reference.md from src/api
	UPDATE_CRDS=1 cargo test --workspace --test admission crds

release: ## Write the clusterctl repository and the Helm chart to target/dist
	hack/tools.sh kustomize
	IMAGE="$(IMAGE)" hack/release.sh target/dist
