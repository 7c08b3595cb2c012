# Only Go and make are needed, except where a target says otherwise.
PYTHON ?= python3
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
	go vet ./...
	GOARCH=arm64 go vet ./internal/compute/kernel
	go run $(GOLANGCI_LINT) run

generate:
	go generate ./...

# See docs/performance.md. Embed runs alone, because Linux counts a parent's memory into its child's peak.
# The last line times OpenBLAS on one core, and needs NumPy.
bench:
	go test -run - -bench Embed -benchtime 1x ./systemtest
	go test -run - -bench 'AckToMeta|Backlog|Idle' -benchtime 1x ./systemtest
	go test -run - -bench . -benchtime 1x -timeout 60m ./pipeline
	go test -run - -bench ListsInRedis -benchtime 1x -timeout 30m ./systemtest
	go test -run - -bench . ./internal/compute/kernel
	-env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE OPENBLAS_NUM_THREADS=1 $(PYTHON) -m timeit \
		-s 'import numpy; a, b = numpy.ones((3000, 1024), "f"), numpy.ones((1024, 144), "f")' 'a @ b'

dist:
	scripts/dist.sh

clean:
	rm -rf bin dist
