"""Times implicit's ALS on sessions that it has not seen, as a baseline for /v1/recommend.

    python3 scripts/als_sessions.py TRAIN SESSIONS

TRAIN is as for als.py. Each row of SESSIONS, under a header, is a session's items and then the one that came next. Each
session is folded into the model and ranked alone, as a server would. It needs the packages implicit, numpy and scipy.
"""

import gzip
import json
import os
import sys
import time

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # implicit has threads of its own

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix

import als

SETTINGS = als.Settings(factors=128, alpha=30, regularization=10)
K = 20


def main(train_path: str, sessions_path: str) -> None:
    numbers: dict[str, int] = {}
    train = als.matrix_of(als.read_edges(train_path, numbers), len(numbers), undirected=False)
    items = np.flatnonzero(train.getnnz(axis=0))
    column_of = dict(zip(np.array(list(numbers))[items], range(len(items)), strict=True))
    model = AlternatingLeastSquares(**SETTINGS._asdict(), iterations=als.ITERATIONS, random_state=1)
    model.fit(train[np.flatnonzero(train.getnnz(axis=1))][:, items], show_progress=False)
    model.num_threads = 1

    with gzip.open(sessions_path, "rt") as file:
        sessions = [line.split() for line in file][1:]
    hits, took = 0, 0.0
    for *session, following in sessions:
        columns = sorted({column_of[item] for item in session if item in column_of})
        row = csr_matrix((np.ones(len(columns), np.float32), columns, [0, len(columns)]), shape=(1, len(items)))
        started = time.perf_counter()
        best, _ = model.recommend(0, row, N=K, filter_already_liked_items=False, recalculate_user=True)
        took += time.perf_counter() - started
        hits += column_of.get(following, -1) in best
    print(json.dumps({f"hit-rate@{K}": 100 * hits / len(sessions), "ms/session": 1000 * took / len(sessions)}))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
