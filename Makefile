# Every developer task. "make ci" runs what CI runs.

GO ?= go
SHARED ?= ../shared
export CGO_ENABLED ?= 0

.PHONY: build test race lint conform ci

build: ## bin/flate
	$(GO) build -o bin/flate ./cmd/flate

test: ## all tests
	$(GO) test ./...

race: ## the engine under the race detector, which needs a C compiler
	CGO_ENABLED=1 $(GO) test -race ./internal/store ./internal/emit ./internal/scheduler ./internal/memo

lint: ## golangci-lint and go vet
	golangci-lint run
	$(GO) vet ./...

conform: build ## compare with the recordings of real Flux in $(SHARED)
	$(GO) build -C $(SHARED)/tools -o $(CURDIR)/bin/ ./cmd/...
	bin/conform -flate bin/flate $(SHARED)/conformance/cases/*.txtar $(dir $(wildcard $(SHARED)/corpus/*/case.yaml))
