#!/bin/sh
# Runs implicit's ALS on each split of docs/quality.md, for `make bench`.
set -eu
als() {
	split=$TREELINE_TEST_DATA/$1 train=$2 test=$3
	shift 3
	printf '%s: ' "$split"
	"$TREELINE_BENCH_PYTHON" "$(dirname "$0")/als.py" "$split/$train" "$split/$test" "$@" | tail -n 1
}
als lists/gowalla train.csv.gz test.csv.gz
als lists/mathoverflow train.csv.gz test.csv.gz --undirected --validate latest
als cases/mathoverflow edges.txt.gz pairs.txt.gz --undirected
als cases/facebook edges.txt.gz pairs.txt.gz --undirected
