"""Measures the recall of implicit's ALS on a split, as a baseline for the lists.

    python3 scripts/als.py TRAIN TEST [--undirected] [--validate latest]

Each file has a source and a target in each row, apart by a comma or by spaces, and may be gzipped. A header "src,dst"
is skipped, and so is a row of TEST whose third column is 0. The settings are chosen on a part of TRAIN, and the model
is then fitted to all of it. It needs the packages implicit, numpy and scipy.
"""

import argparse
import gzip
import json
import os
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # implicit has threads of its own

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

Edges = NDArray[np.int64]  # a row of two node numbers for each

VALIDATION_SHARE = 0.15
VALIDATION_SOURCES = 2000
ITERATIONS = 12


class Settings(NamedTuple):
    factors: int
    alpha: float
    regularization: float


FIRST = Settings(factors=64, alpha=10, regularization=30)
# Each setting is multiplied or divided by its step for as long as that helps and it stays within its bounds.
STEPS = {"regularization": (3, 0.1, 1000), "alpha": (3, 1, 1000), "factors": (2, 8, 128)}


def read_edges(path: str, numbers: dict[str, int]) -> Edges:
    """Reads a file, and numbers the ids that are new."""

    def rows() -> Iterator[list[str]]:
        with gzip.open(path, "rt") if path.endswith(".gz") else open(path) as file:
            for line in file:
                row = line.replace(",", " ").split()
                if row and row[:2] != ["src", "dst"] and row[2:3] != ["0"]:
                    yield row

    return np.array([[numbers.setdefault(node, len(numbers)) for node in row[:2]] for row in rows()], dtype=np.int64)


def matrix_of(edges: Edges, nodes: int, undirected: bool) -> Any:
    if undirected:
        edges = np.concatenate([edges, edges[:, ::-1]])
    matrix = csr_matrix((np.ones(len(edges), np.float32), (edges[:, 0], edges[:, 1])), shape=(nodes, nodes))
    matrix.data[:] = 1
    return matrix


def recall(train: Any, test: Any, sources: Edges, settings: Settings, k: int) -> float:
    """Fits a model, and returns the mean share of a source's test edges that are among its k best new links."""
    rows, columns = np.flatnonzero(train.getnnz(axis=1)), np.flatnonzero(train.getnnz(axis=0))
    model = AlternatingLeastSquares(**settings._asdict(), iterations=ITERATIONS, random_state=1)
    known = train[rows][:, columns]
    model.fit(known, show_progress=False)
    asked = np.flatnonzero(np.isin(rows, sources))
    best, _ = model.recommend(asked, known[asked], N=k + 1)
    found = 0.0
    for source, listed in zip(rows[asked], columns[best], strict=True):
        wanted = test.indices[test.indptr[source] : test.indptr[source + 1]]
        found += float(np.isin(listed[listed != source][:k], wanted).sum()) / len(wanted)
    return 100 * found / len(sources)


def tune(edges: Edges, nodes: int, undirected: bool, latest: bool, k: int) -> Settings:
    random = np.random.default_rng(1)
    if not latest:
        edges = random.permutation(edges)
    cut = round(len(edges) * (1 - VALIDATION_SHARE))
    train, test = matrix_of(edges[:cut], nodes, undirected), matrix_of(edges[cut:], nodes, undirected)
    sources = np.flatnonzero((test.getnnz(axis=1) > 0) & (train.getnnz(axis=1) > 0))
    sources = random.permutation(sources)[:VALIDATION_SOURCES]
    scores: dict[Settings, float] = {}

    def score(settings: Settings) -> float:
        if settings not in scores:
            scores[settings] = recall(train, test, sources, settings, k)
            print(f"validation {scores[settings]:5.1f}  {settings}", file=sys.stderr, flush=True)
        return scores[settings]

    best = FIRST
    for name, (step, least, most) in STEPS.items():
        start = best
        for factor in (step, 1 / step):
            while least <= getattr(best, name) * factor <= most:
                value = getattr(best, name) * factor
                other = best._replace(**{name: round(value) if name == "factors" else value})
                if score(other) <= score(best):
                    break
                best = other
            if best != start:
                break
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--undirected", action="store_true", help="an edge of TRAIN also runs from its target")
    parser.add_argument("--validate", choices=["random", "latest"], default="random", help="which part of TRAIN tunes")
    parser.add_argument("-k", type=int, default=20, help="the length of a list")
    args = parser.parse_args()

    numbers: dict[str, int] = {}
    edges, held_out = read_edges(args.train, numbers), read_edges(args.test, numbers)
    settings = tune(edges, len(numbers), args.undirected, args.validate == "latest", args.k)
    train, test = matrix_of(edges, len(numbers), args.undirected), matrix_of(held_out, len(numbers), False)
    result = recall(train, test, np.unique(held_out[:, 0]), settings, args.k)
    print(json.dumps({f"recall@{args.k}": round(result, 1)} | settings._asdict()))


if __name__ == "__main__":
    main()
