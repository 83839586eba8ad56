# Every developer task. "make ci" runs what CI runs.

GO ?= go
SHARED ?= ../shared
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
FUZZTIME ?= 1m
export CGO_ENABLED ?= 0

.PHONY: build dist test test-sops test-apiserver docs schemas race fuzz lint shared-tools bench conform ci

build: ## bin/flate
	$(GO) build -o bin/flate ./cmd/flate

dist: ## release archives and their checksums, in dist/
	rm -rf dist
	$(GO) run ./tools/dist -version $(VERSION) $(PLATFORMS)

test: ## all tests
	SHARED='$(abspath $(SHARED))' $(GO) test ./...
	@test -d '$(SHARED)/corpus' || echo 'note: the tests on real repositories and charts were skipped: $(SHARED) has no corpus'

test-sops: build ## decrypt an export with the sops library, which is slow to compile
	$(GO) test -C tools/sopstest -count 1 ./...

test-apiserver: ## compare admission with the etcd and kube-apiserver on the PATH; FIDELITY takes -seed, -mistakes and -record
	$(GO) test -tags apiserver -count 1 -timeout 30m -v -run RealServer ./internal/apiserver/admission \
		-args -objects '$(abspath $(SHARED))/corpus/*/want/objects.yaml' $(FIDELITY)

docs: ## write the references, and the schemas of .flate.yaml and of the JSON outputs
	$(GO) test ./internal/cli -run Reference -update

schemas: ## generate the CRDs of Flux's kinds from its API modules, over the network; FLUX=2.10 for one version
	$(GO) run ./internal/apiserver/fluxcrd/generate internal/apiserver/fluxcrd/schemas $(FLUX)

# On few cores workers seldom overlap, so the detector would miss what it finds on many.
race: export GOMAXPROCS = 8
race: ## the engine, and real controllers on recorded cases, under the race detector, which needs a C compiler
	CGO_ENABLED=1 $(GO) test -race -short . $(addprefix ./internal/,store emit scheduler cache/... fetch files/... workspace cli/lsp)
	CGO_ENABLED=1 $(GO) test -race -short -timeout 30m ./internal/cli -run Recordings

fuzz: ## each fuzz target for FUZZTIME; FUZZ chooses some by a pattern
	GO='$(GO)' .ci/fuzz '$(FUZZTIME)' '$(FUZZ)' $(FUZZFLAGS)

lint: ## golangci-lint and go vet
	golangci-lint run
	$(GO) vet ./...

shared-tools:
	$(GO) build -C $(SHARED)/tools -o $(CURDIR)/bin/ ./cmd/...

bench: build shared-tools ## flate beside a baseline; BENCH takes the flags of tools/bench
	$(GO) run ./tools/bench -corpus $(SHARED)/corpus $(BENCH)

RECORDINGS = $(wildcard $(patsubst %,$(SHARED)/conformance/%/*.txtar,cases open merges))

conform: build shared-tools ## compare with the recordings of real Flux in $(SHARED)
	@bin/conform -flate bin/flate $(RECORDINGS) $(dir $(wildcard $(SHARED)/corpus/*/case.yaml))

ci: ## everything that a change must pass
	.ci/run
