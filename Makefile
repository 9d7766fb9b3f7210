GO ?= go
GOLANGCI_LINT_VERSION := v2.12.2
ACTIONLINT_VERSION := v1.7.12
GOLANGCI_LINT := bin/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint

# Leaving out debug information halves the time to link a binary that holds an API server.
TEST_FLAGS := -ldflags='-s -w' -timeout 40m

.PHONY: build catalogue setup test bench lint tidy-check

## build: bin/applysim
build:
	$(GO) build -ldflags='-s -w' -o bin/applysim ./cmd/applysim

## catalogue: replay the built-in scenarios in memory
catalogue: build
	bin/applysim run

## setup: build the real control plane, kubectl and Helm, unless they are there
setup: build
	bin/applysim setup --helm

## test: every test, on both backends; a missing binary is a failure
test: setup
	APPLYSIM_REQUIRE_ENVTEST=1 $(GO) test $(TEST_FLAGS) ./...

## bench: the figures of docs/performance.md
bench: setup
	APPLYSIM_REQUIRE_ENVTEST=1 $(GO) test $(TEST_FLAGS) ./cases/bench -run '^$$' -bench . -benchtime 1x

## lint: the compiler's type check, go vet and golangci-lint, on tests too
lint: $(GOLANGCI_LINT)
	$(GO) build ./...
	$(GO) vet ./...
	$(GOLANGCI_LINT) run ./...
	$(GO) run github.com/rhysd/actionlint/cmd/actionlint@$(ACTIONLINT_VERSION) docs/examples/github-actions.yaml

## tidy-check: fail if go.mod or go.sum is not tidy
tidy-check:
	$(GO) mod tidy -diff

$(GOLANGCI_LINT):
	GOBIN='$(CURDIR)/$(@D)' $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
