# Run "make help" for the targets.

export CGO_ENABLED := 0

VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
RACE_PACKAGES ?= ./engine/... ./journal/... ./snapshot/... ./events/... ./runtimes/local ./internal/nats... ./internal/segmentlog/...
SOAK = RECKON_SOAK=1 RECKON_TEST_REQUIRE=1 go test -count=1 -timeout 0 -v

# The same default as internal/rigs/testenv: reckon/tools in the user's cache folder.
ifeq ($(shell uname -s),Darwin)
RECKON_TEST_TOOLS ?= $(HOME)/Library/Caches/reckon/tools
else
RECKON_TEST_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/reckon/tools
endif
export RECKON_TEST_TOOLS

.PHONY: build tools browser test race lint api demo soak bench dist help

build: ## Build bin/reckon
	go build -ldflags '-X main.version=$(VERSION)' -o bin/ ./cmd/reckon

tools: ## Install the pinned test programs
	@internal/rigs/testenv/install.sh tools

browser: ## Install Chromium from the system's packages, for the web page's tests
	@internal/rigs/testenv/install.sh browser

test: tools browser ## Run every test; a missing program is a failure
	RECKON_TEST_REQUIRE=1 go test -timeout 30m ./...

race: tools browser ## Run the tests of the engine, journal, stores and events under the race detector; needs a C compiler
	CGO_ENABLED=1 RECKON_TEST_REQUIRE=1 go test -race -timeout 60m $(RACE_PACKAGES)

api: ## Fail if the exported API has changed in a way that breaks a user of the release
	go run ./internal/rigs/apicheck internal/rigs/apicheck/testdata/released.zip

lint: tools ## Run go vet and golangci-lint
	go vet ./...
	"$(RECKON_TEST_TOOLS)/bin/golangci-lint" run ./...

demo: tools build ## Deploy to a throwaway cluster, kill the run, and have an agent finish it
	@go run ./internal/rigs/testcluster/up examples/shop/demo.sh

soak: tools ## Run the long crash tests: the simulator, then real kills
	$(SOAK) ./internal/rigs/sim
	$(SOAK) ./internal/segmentlog ./journal/pebblelog
	$(SOAK) -run 'SlowLink|LostServer' ./engine/store ./events/relay
	$(SOAK) -run 'Soak|KillAnywhere|WhereverAnUpgradeIsKilled' ./internal/rigs/e2e
	$(SOAK) -run EachEdit ./runtimes/kubernetes

bench: tools build ## Time reckon against its peers; BENCH='-help' lists the options
	go run ./internal/rigs/bench -reckon bin/reckon $(BENCH)

dist: ## Build an archive for each of PLATFORMS, with their checksums and a Containerfile, in dist/
	rm -rf dist
	@set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; name=reckon_$(VERSION)_$${os}_$$arch; \
		echo "dist/$$name"; \
		GOOS=$$os GOARCH=$$arch go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)' -o dist/$$name/ ./cmd/reckon; \
		cp $(wildcard README.md LICENSE* NOTICE*) dist/$$name/; \
		if [ $$os = windows ]; then (cd dist && zip -qr $$name.zip $$name); else tar -C dist -czf dist/$$name.tar.gz $$name; fi; \
		rm -r dist/$$name; \
	done
	cp Containerfile dist/
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) reckon_* >checksums.txt

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "%-8s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
