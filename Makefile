# Without this tag gin brings a MessagePack codec, which is unused and slow to compile.
TAGS    := nomsgpack
export GOFLAGS := $(shell go env GOFLAGS) -tags=$(TAGS)
# The suites mostly wait, so more tests run at once than there are cores.
TEST    := go test -count=1 -parallel 8
REAL    := $(TEST) -tags integration,$(TAGS) -p 1 -timeout 1h
# The race detector needs cgo, which Go turns off if there is no C compiler.
RACE     = $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
SERVERS := test/servers/servers.sh with
ENGINES ?= opensearch elasticsearch7 elasticsearch8
CHOSEN  := -run "$${RUN:-.}" -skip "$${SKIP:-^$$}"
SUITE   := $(CHOSEN) ./internal/sinks/... ./test/blackbox

CHAOS_EVENTS ?= 500000
FUZZ_TIME    ?= 30s

VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
IMAGE     ?= indexer:$(VERSION)
DIST      ?= dist
OUT       ?= bin/indexer

.PHONY: build static dist image demo test acceptance integration chaos bench fuzz lint

build:
	go build -o bin/indexer ./cmd/indexer

static:
	CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.release=$(VERSION)' -o $(OUT) ./cmd/indexer

dist:
	set -e; for platform in $(PLATFORMS); do \
		name=indexer-$(VERSION)-$${platform%/*}-$${platform#*/}; \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} $(MAKE) static VERSION=$(VERSION) OUT=$(DIST)/$$name/indexer; \
		cp -R README.md .env.example docs mappings deployments $(DIST)/$$name; \
		tar -C $(DIST) -czf $(DIST)/$$name.tar.gz $$name; \
		rm -r $(DIST)/$$name; \
	done
	cd $(DIST) && shasum -a 256 indexer-$(VERSION)-*.tar.gz > SHA256SUMS

image:
	docker build --build-arg VERSION=$(VERSION) -t $(IMAGE) .

demo: build
	bin/indexer demo

test:
	$(TEST) $(RACE) ./...

acceptance:
	$(TEST) -tags acceptance,$(TAGS) $(CHOSEN) -timeout 20m ./test/acceptance $(ACCEPTANCE_FLAGS)

integration:
ifdef INDEXER_TEST_ENGINE
	$(REAL) $(SUITE)
else
	$(SERVERS) kafka $(firstword $(ENGINES)) secure-engine lyric clickhouse -- $(REAL) $(SUITE) ./test/realservers
	set -e; for engine in $(wordlist 2,$(words $(ENGINES)),$(ENGINES)); do \
		echo "== $$engine"; $(SERVERS) kafka $$engine -- $(REAL) $(SUITE); \
	done
endif

chaos:
	INDEXER_TEST_JIT_LEVEL=$${INDEXER_TEST_JIT_LEVEL:-4} $(SERVERS) kafka opensearch -- $(REAL) -v ./test/chaos -events $(CHAOS_EVENTS) $(CHAOS_FLAGS)

bench:
	INDEXER_TEST_JIT_LEVEL=4 $(SERVERS) kafka opensearch clickhouse -- go test -tags integration,$(TAGS) -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 2h ./test/bench $(BENCH_FLAGS)

fuzz:
	set -e; for package in $$(go list ./internal/...); do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZ_TIME) $$package; \
		done; \
	done

# golangci-lint caches findings with their paths. Those of another checkout would come back without their nolint marks.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.cache/golangci-lint
lint:
	go vet ./...
	go vet -tags integration,acceptance,$(TAGS) ./...
	helm lint --strict deployments/helm -f deployments/helm/examples/song-and-lyric.yaml
	golangci-lint run
	shellcheck -x .ci/run test/servers/servers.sh
