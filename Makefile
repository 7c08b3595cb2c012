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

# Prints the manual's figures, the most important first: see docs/performance.md. Each line is a package and the names of
# benchmarks or tests in it, and is a process of its own, because Linux counts a parent's memory into its child's peak.
BENCHMARKS := \
	systemtest:Peers \
	systemtest:LargeGraph,MemoryEstimate \
	systemtest:SteadyRate \
	systemtest:AckToMeta,Backlog,Idle \
	systemtest:Embed \
	systemtest:Sessions,QueryLoad \
	systemtest:Shards \
	systemtest:Commands \
	systemtest:ListsInRedis,NextInRedis \
	systemtest:Eval,Replay \
	query:SimilarRecall,Filter,AttributeLists,Where \
	systemtest:AttributeVectors,Distrust,ALS \
	pipeline:WindowSize,Hub,Quality.*,AModelOutlasts.* \
	internal/offline/eval:FollowingUsers.*
bench: export TREELINE_TEST_RELEASED = $(CURDIR)/bin/treeline-0.2.0
bench: export TREELINE_BENCH_PLOTS = $(CURDIR)/bin
bench: bin/treeline-0.2.0
	@failed=; for line in $(BENCHMARKS); do \
		names=$$(echo "$${line#*:}" | tr , '|'); \
		go test -v -timeout 0 -benchtime 1x -run "^Test($$names)$$" -bench "^Benchmark($$names)$$" "./$${line%:*}" || failed="$$failed $$line"; \
	done; \
	test -z "$$failed" || { echo "failed:$$failed"; exit 1; }

dist:
	scripts/dist.sh

clean:
	rm -rf bin dist
