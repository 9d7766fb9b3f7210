GO ?= go
GOLANGCI_LINT_VERSION := v2.12.2
ACTIONLINT_VERSION := v1.7.12
GOLANGCI_LINT := bin/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint

# Leaving out debug information halves the time to link a binary that holds an API server. Vetting is for lint.
TEST_FLAGS := -vet=off -ldflags='-s -w' -timeout 40m

.PHONY: build catalogue setup test race peers dist consumer-check matrix mutants older-release bench lint tidy-check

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
	APPLYSIM_BACKEND=envtest $(GO) test $(TEST_FLAGS) ./deploy/applier ./deploy/waiter
	$(MAKE) peers race

## race: the packages that share state between goroutines, under the race detector, which compiles Kubernetes again
race:
	$(GO) test -race $(TEST_FLAGS) ./sim ./sim/replay ./sim/journal ./sim/serve ./sim/memory/internal/... ./sim/subject ./sim/explore ./fieldmanager
	$(GO) test -race $(TEST_FLAGS) ./sim/controllers -ginkgo.label-filter='!envtest'

## peers: the tests of cases/peers, which is a module of its own
peers:
	$(GO) -C cases/peers test $(TEST_FLAGS) ./...

## matrix: docs/conformance.md, with every journal in bin/matrix.json; it needs Helm 3 in PATH, and BACKEND=envtest uses the real server
BACKEND ?= memory
matrix: setup
	$(GO) -C cases/peers build -ldflags='-s -w' -o '$(CURDIR)/bin/matrix' ./matrix
	bin/matrix -backend $(BACKEND) -page docs/conformance.md -json bin/matrix.json

## mutants: the mutation score of docs/catalogue.md
mutants:
	$(GO) run -ldflags='-s -w' ./scenarios/internal/mutants

## older-release: the memory backend against the real server of KUBERNETES, which is built unless KUBEBUILDER_ASSETS has it
KUBERNETES ?= 1.34
STRATEGY ?= server-side
GENERATED ?= 40
older-release: build
	bin/applysim setup --kubernetes $(KUBERNETES)
	APPLYSIM_KUBERNETES=$(KUBERNETES) APPLYSIM_REQUIRE_ENVTEST=1 $(GO) test $(TEST_FLAGS) ./sim/memory -v -ginkgo.focus='beside the real server|recorded baseline|admission plugins'
	bin/applysim run --kubernetes $(KUBERNETES) --backend both --strategy $(STRATEGY)
	bin/applysim explore --kubernetes $(KUBERNETES) --backend both --count $(GENERATED) --save bin/findings

## bench: the figures of docs/performance.md
bench: setup
	APPLYSIM_REQUIRE_ENVTEST=1 $(GO) test $(TEST_FLAGS) ./cases/bench -run '^$$' -bench . -benchtime 1x

## dist: binaries for Linux, macOS and Windows in dist/; each platform compiles Kubernetes anew
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
dist:
	@set -e; for platform in $(PLATFORMS); do \
		echo "building $$platform"; \
		CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} \
			$(GO) build -trimpath -ldflags='-s -w' -o "dist/$${platform%/*}-$${platform#*/}/" ./cmd/applysim; \
	done

## consumer-check: a separate module can import us, with no replace of any Kubernetes module
consumer-check:
	GO='$(GO)' .ci/consumer

## lint: the compiler's type check, go vet and golangci-lint, on tests too
lint: $(GOLANGCI_LINT)
	$(GO) build ./...
	$(GO) vet ./...
	$(GOLANGCI_LINT) run ./...
	$(GO) -C cases/peers vet ./...
	cd cases/peers && '$(CURDIR)/$(GOLANGCI_LINT)' run ./...
	$(GO) run github.com/rhysd/actionlint/cmd/actionlint@$(ACTIONLINT_VERSION) docs/examples/github-actions.yaml docs/examples/pull-request.yaml

## tidy-check: fail if go.mod or go.sum is not tidy
tidy-check:
	$(GO) mod tidy -diff
	$(GO) -C cases/peers mod tidy -diff

$(GOLANGCI_LINT):
	GOBIN='$(CURDIR)/$(@D)' $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
