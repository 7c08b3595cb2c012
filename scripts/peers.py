"""Embeds a graph with one of Treeline's peers, at the settings that its own documentation recommends.

    python3 scripts/peers.py {cleora,fastrp,prone} EDGES OUT.npy

EDGES has two whole numbers in each row, and may be gzipped. The peers have no notion of direction, so they get each
edge both ways. The vectors go to OUT.npy and their ids to OUT.ids.txt, which `treeline eval --vectors` reads.
It prints the seconds of reading and embedding, without imports and writing. It needs the packages in scripts/peers.txt.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

Edges = NDArray[np.int64]  # a row of two ids for each
Embedding = tuple[Any, Any]  # ids, and a vector for each
Embed = Callable[[Edges], Embedding]


def adjacency(edges: Edges) -> tuple[Any, Any]:
    """Returns the ids, and the symmetric matrix of ones between them."""
    numbers, ids = pandas.factorize(edges.ravel())
    tails, heads = numbers[0::2], numbers[1::2]
    ends = (np.concatenate([tails, heads]), np.concatenate([heads, tails]))
    matrix = csr_matrix((np.ones(len(numbers)), ends), shape=(len(ids), len(ids)))
    matrix.data[:] = 1
    return ids, matrix


# Each of these imports only its own package, so that no other counts into its memory.
def cleora() -> Embed:
    import pycleora

    def embed(edges: Edges) -> Embedding:
        rows = (f"{tail} {head}" for tail, head in edges.tolist())
        graph = pycleora.SparseMatrix.from_iterator(rows, "complex::reflexive::node")
        return graph.entity_ids, pycleora.embed(graph, feature_dim=256, num_iterations=40)

    return embed


def fastrp() -> Embed:
    from fastrp import FastRP

    def embed(edges: Edges) -> Embedding:
        ids, matrix = adjacency(edges)
        return ids, FastRP(dim=256, weights=[0.0, 1.0, 1.0], seed=1, undirected=False).fit_transform(matrix)

    return embed


def prone() -> Embed:
    from nodevectors import ProNE

    def embed(edges: Edges) -> Embedding:
        ids, matrix = adjacency(edges)
        return ids, ProNE(n_components=128, verbose=False).fit_transform(matrix)

    return embed


PEERS = {"cleora": cleora, "fastrp": fastrp, "prone": prone}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("edges")
    parser.add_argument("out")
    args = parser.parse_args()

    embed = PEERS[args.peer]()
    started = time.perf_counter()
    ids, vectors = embed(pandas.read_csv(args.edges, sep=r"\s+", header=None, usecols=[0, 1]).to_numpy(np.int64))
    print(f"took={time.perf_counter() - started:.3f}s")
    np.save(args.out, np.ascontiguousarray(vectors, dtype=np.float32))
    with open(args.out.removesuffix(".npy") + ".ids.txt", "w") as file:
        file.writelines(f"{node}\n" for node in ids)


if __name__ == "__main__":
    main()
