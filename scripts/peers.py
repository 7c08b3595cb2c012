"""Embeds a graph with one of Treeline's peers.

    python3 scripts/peers.py {cleora,fastrp,prone} EDGES OUT.npy [--settings JSON]

EDGES has two whole numbers in each row, and may be gzipped. The settings are those that the peer recommends, but for
the ones given, such as tune.py's. The vectors go to OUT.npy and their ids to OUT.ids.txt, as `treeline embed` writes
them. It prints the seconds of reading and embedding, without imports and writing. It needs scripts/peers.txt installed.
"""

import argparse
import json
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pandas
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

Rows = NDArray[np.int64]
Vectors = NDArray[np.float32]
Settings = dict[str, Any]

DIM = 128  # Treeline's default


class Embedding(NamedTuple):
    ids: Rows
    vectors: Vectors


Embed = Callable[[Rows, Settings], Embedding]


def read_rows(path: str) -> Rows:
    return np.asarray(pandas.read_csv(path, sep=r"\s+", header=None), dtype=np.int64)


def unit(vectors: Vectors) -> Vectors:
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return np.asarray(vectors / np.maximum(lengths, 1e-20)[:, None])


def adjacency(edges: Rows, orientation: str = "undirected") -> tuple[Rows, Any]:
    """Returns the ids, and the matrix of ones between them."""
    numbers, ids = pandas.factorize(edges.ravel())
    tails, heads = numbers[0::2], numbers[1::2]
    matrix = csr_matrix((np.ones(len(edges), np.float32), (tails, heads)), shape=(len(ids), len(ids)))
    if orientation == "undirected":
        matrix = matrix + matrix.T
    elif orientation == "reverse":
        matrix = matrix.T.tocsr()
    matrix.data[:] = 1
    return ids, matrix


def fastrp(edges: Rows, settings: Settings) -> Embedding:
    """FastRP as the manual of Neo4j Graph Data Science defines it, on every core.

    Each step averages the one before over a node's neighbours, from very sparse random vectors on. The result is a
    weighted sum of the steps, each at length 1. With "renormalize", a step also passes on its vectors at length 1.
    """
    ids, matrix = adjacency(edges, settings["orientation"])
    degrees = np.maximum(matrix.getnnz(axis=1), 1).astype(np.float32)[:, None]
    signs = np.array([-1, 1, 0, 0, 0, 0], np.float32)
    shape = (len(ids), settings["dim"])
    last, step, total = (np.zeros(shape, np.float32) for _ in range(3))
    blocks = [slice(start, start + 2048) for start in range(0, len(ids), 2048)]  # each fits the cache

    def draw(block: slice) -> None:
        draws = np.random.default_rng(block.start).integers(len(signs), size=last[block].shape, dtype=np.uint8)
        last[block] = signs.take(draws) * degrees[block] ** settings["normalization_strength"]
        if settings["self_influence"]:
            total[block] = settings["self_influence"] * unit(last[block])

    def average(block: slice, weight: float) -> None:
        sums = matrix[block] @ last
        directions = unit(sums)
        step[block] = directions if settings["renormalize"] else sums / degrees[block]
        if weight:
            total[block] += weight * directions

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(draw, blocks))
        for weight in settings["weights"]:
            list(pool.map(average, blocks, [weight] * len(blocks)))
            last, step = step, last
    return Embedding(ids, total)


# Each of these imports only its own package, so that no other counts into its memory.
def load_cleora() -> Embed:
    import pycleora

    def embed(edges: Rows, settings: Settings) -> Embedding:
        rows = (f"{tail} {head}" for tail, head in edges.tolist())
        graph = pycleora.SparseMatrix.from_iterator(rows, "complex::reflexive::node")
        vectors = pycleora.embed(
            graph, settings["dim"], settings["iterations"], settings["propagation"], whiten=settings["whiten"]
        )
        return Embedding(np.array(graph.entity_ids, dtype=np.int64), vectors)

    return embed


def load_prone() -> Embed:
    from nodevectors import ProNE

    def embed(edges: Rows, settings: Settings) -> Embedding:
        ids, matrix = adjacency(edges)
        np.random.seed(1)  # the package takes no seed
        model = ProNE(settings["dim"], settings["steps"], settings["mu"], settings["theta"], verbose=False)
        return Embedding(ids, model.fit_transform(matrix).astype(np.float32))

    return embed


class Peer(NamedTuple):
    load: Callable[[], Embed]
    # The values that tune.py tries for each setting, in order. The first is the one that the peer recommends.
    choices: dict[str, list[Any]]

    def recommended(self) -> Settings:
        return {"dim": DIM} | {name: values[0] for name, values in self.choices.items()}


PEERS = {
    "fastrp": Peer(
        lambda: fastrp,
        {
            "orientation": ["undirected", "natural", "reverse"],
            "renormalize": [False, True],
            "normalization_strength": [0, -0.5, -1, 0.5],
            "weights": [[0, 1, 1], [1, 1], [1, 1, 1], [0, 0, 1, 1], [0, 1, 1, 1, 1]],
            "self_influence": [0, 0.3],
        },
    ),
    "cleora": Peer(
        load_cleora,
        {"propagation": ["left", "symmetric"], "iterations": [40, 16, 8, 4], "whiten": [True, False]},
    ),
    "prone": Peer(load_prone, {"steps": [10, 5, 3], "mu": [0.2, 0, 0.5], "theta": [0.5, 1]}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("edges")
    parser.add_argument("out")
    parser.add_argument("--settings", type=json.loads, default={}, help='such as {"dim": 256}')
    args = parser.parse_args()

    peer = PEERS[args.peer]
    if unknown := args.settings.keys() - peer.recommended().keys():
        parser.error(f"{args.peer} has no setting {', '.join(sorted(unknown))}")
    embed = peer.load()
    started = time.perf_counter()
    ids, vectors = embed(read_rows(args.edges)[:, :2], peer.recommended() | args.settings)
    print(f"took={time.perf_counter() - started:.3f}s")
    np.save(args.out, np.ascontiguousarray(vectors))
    np.savetxt(args.out.removesuffix(".npy") + ".ids.txt", ids, "%d")


if __name__ == "__main__":
    main()
