# Every developer task. "make ci" runs what CI runs.

GO ?= go
SHARED ?= ../shared
export CGO_ENABLED ?= 0

.PHONY: build test race lint shared-tools bench conform ci

build: ## bin/flate
	$(GO) build -o bin/flate ./cmd/flate

test: ## all tests
	$(GO) test ./...

race: ## the engine under the race detector, which needs a C compiler
	CGO_ENABLED=1 $(GO) test -race ./internal/store ./internal/emit ./internal/scheduler ./internal/memo

lint: ## golangci-lint and go vet
	golangci-lint run
	$(GO) vet ./...

shared-tools:
	$(GO) build -C $(SHARED)/tools -o $(CURDIR)/bin/ ./cmd/...

bench: build shared-tools ## flate beside a baseline; BENCH takes the flags of tools/bench
	$(GO) run ./tools/bench -corpus $(SHARED)/corpus $(BENCH)

conform: build shared-tools ## compare with the recordings of real Flux in $(SHARED)
	bin/conform -flate bin/flate $(SHARED)/conformance/cases/*.txtar $(dir $(wildcard $(SHARED)/corpus/*/case.yaml))

ci: ## everything that a change must pass
	.ci/run
