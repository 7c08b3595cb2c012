# Only Go and make are needed, except where a target says otherwise.
SERVERS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/treeline/servers
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

.PHONY: build demo test race arm chaos integration lint generate bench dist clean

build:
	go build -o bin/treeline ./cmd/treeline

demo: build
	bin/treeline demo

# Tests that need redis-server, kcat, Chromium or TREELINE_TEST_DATA skip without them, and fail instead under CI=true.
test:
	go test -timeout 30m ./...

# Needs a C compiler.
race:
	go test -race -timeout 40m ./...

# Kills, freezes and starves real processes. Needs redis-server and kcat.
chaos:
	TREELINE_TEST_LONG=1 go test -count 1 -v -timeout 30m ./systemtest

# Runs the NEON kernels, and the engine on them, under emulation. Needs qemu-user.
arm:
	GOARCH=arm64 go test -exec qemu-aarch64 ./internal/compute/...
	GOARCH=arm64 go test -exec qemu-aarch64 ./factor -run 'Gonum|Project|Refit'
	GOARCH=arm64 go test -exec qemu-aarch64 ./pipeline -run 'Smallest|ScoreAsAnExactSVD|BothWays'

# Runs against Apache Kafka, Kafka Connect, Debezium, Postgres and SeaweedFS, which it fetches once.
# Needs Java 17, Maven, micromamba and redis-server. RUN=Members/OAuth picks a test.
integration:
	scripts/servers/fetch.sh "$(SERVERS)"
	CI=true TREELINE_TEST_SERVERS="$(SERVERS)" go test -tags integration -count 1 -v -parallel 4 -timeout 30m -run 'TestApacheKafka/$(RUN)' ./systemtest

lint:
	go vet -tags record ./...
	GOARCH=arm64 go vet ./internal/compute/kernel
	go run $(GOLANGCI_LINT) run

generate:
	go generate ./...

# Release 0.2.0, for the rolling-upgrade test and the benchmarks' ratios. Needs git, and the project's history.
bin/treeline-0.2.0:
	mkdir -p bin/.released
	git archive 25984ba | tar -x -C bin/.released
	go build -C bin/.released -o ../treeline-0.2.0 ./cmd/treeline
	rm -rf bin/.released

# Takes hours: see docs/performance.md. The peers run where TREELINE_BENCH_PYTHON is set.
# Each line is a process of its own, because Linux counts a parent's memory into its child's peak.
BENCH := go test -run - -benchtime 1x -timeout 0 -bench
bench: export TREELINE_TEST_RELEASED = $(CURDIR)/bin/treeline-0.2.0
bench: bin/treeline-0.2.0
	$(BENCH) 'Embed|Peers' ./systemtest
	$(BENCH) 'AckToMeta|Backlog|Idle|ListsInRedis|StreamedQuality' ./systemtest
	$(BENCH) 'LargeGraph|SteadyRate|Shards' ./systemtest
	$(BENCH) 'Sessions|QueryLoad' ./systemtest
	$(BENCH) . ./pipeline
	$(BENCH) SimilarRecall ./query
	go test -run - -bench . ./internal/compute/kernel
	test -z "$$TREELINE_BENCH_PYTHON" || test -z "$$TREELINE_TEST_DATA" || scripts/als.sh

dist:
	scripts/dist.sh

clean:
	rm -rf bin dist
