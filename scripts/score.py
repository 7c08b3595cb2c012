"""Scores any tool's vectors on a split, in percent, with none of Treeline's code.

    python3 scripts/score.py FOLDER VECTORS.npy [--targets TARGETS.npy] [--directed]

FOLDER has edges.txt.gz, pairs.txt.gz and perhaps labels.txt. A pair's link score is vector · target. Without targets
it is whichever does best of the dot product, the cosine, and a classifier on the product of the two vectors.
"""

import argparse
import json
import os
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import ShuffleSplit, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from peers import Embedding, Rows, Vectors, read_rows, unit

NEAREST = 20
SIMILAR_SOURCES = 1000


class Split(NamedTuple):
    edges: Rows
    pairs: Rows  # two ids, and 1 for a held-out edge or 0 for a non-edge
    directed: bool

    def size(self) -> int:
        return int(max(self.edges.max(), self.pairs.max())) + 1

    def by_id(self, embedding: Embedding) -> Vectors:
        """Returns a row for each id, of zeros where it has no vector."""
        rows = np.zeros((self.size(), embedding.vectors.shape[1]), np.float32)
        rows[embedding.ids] = embedding.vectors
        return rows


def links(edges: Rows, size: int, directed: bool) -> Any:
    matrix = csr_matrix((np.ones(len(edges), bool), (edges[:, 0], edges[:, 1])), shape=(size, size))
    return matrix if directed else matrix + matrix.T


def link_scores(split: Split, vectors: Vectors, targets: Vectors | None = None) -> dict[str, float]:
    tails, heads, is_edge = split.pairs.T
    left, right = vectors[tails], (vectors if targets is None else targets)[heads]
    ways = [(left * right).sum(axis=1)]
    if targets is None:
        ways.append((unit(left) * unit(right)).sum(axis=1))
        # Each fifth of the pairs is scored by a classifier that learned from the others.
        classifier = make_pipeline(StandardScaler(), LogisticRegression(solver="newton-cholesky"))
        for products in (left * right, unit(left) * unit(right)):
            ways.append(cross_val_predict(classifier, products, is_edge, cv=5, method="decision_function"))
    return {
        "link_precision": 100 * max(precision(scores, is_edge) for scores in ways),
        "auc": 100 * max(float(roc_auc_score(is_edge, scores)) for scores in ways),
    }


def precision(scores: Vectors, is_edge: Rows) -> float:
    """Returns the share of edges among the best-scored pairs, as many as there are edges. Ties share their places."""
    places = int(is_edge.sum())
    least = np.sort(scores)[-places]
    above, tied = is_edge[scores > least], is_edge[scores == least]
    return float(above.sum() + (places - len(above)) * tied.mean()) / places


def similar_recall(split: Split, vectors: Vectors) -> float:
    """Returns the mean share of a node's held-out edges among the nodes nearest by cosine that it has no edge to."""
    known = links(split.edges, split.size(), split.directed)
    held_out = links(split.pairs[split.pairs[:, 2] == 1], split.size(), directed=True)
    sources = np.random.default_rng(0).permutation(np.flatnonzero(held_out.getnnz(axis=1)))[:SIMILAR_SOURCES]
    directions, shares = unit(vectors), []
    for start in range(0, len(sources), 100):
        batch = sources[start : start + 100]
        for source, cosines in zip(batch, directions[batch] @ directions.T, strict=True):
            cosines[np.append(known[source].indices, source)] = -np.inf
            least = np.partition(cosines, -NEAREST)[-NEAREST]
            tied_share = (NEAREST - np.count_nonzero(cosines > least)) / np.count_nonzero(cosines == least)
            wanted = cosines[held_out[source].indices]
            shares.append(np.mean((wanted > least) + tied_share * (wanted == least)))
    return 100 * float(np.mean(shares))


def micro_f1(labels: Rows, vectors: Vectors) -> float:
    """Fits a classifier to half of the labelled nodes, and scores it on the rest; the mean of ten such halves."""
    features = 10**0.5 * unit(vectors[labels[:, 0]])  # the same as C = 10, which scikit-learn is renaming
    halves = ShuffleSplit(10, test_size=0.5, random_state=0)
    return 100 * float(cross_val_score(LogisticRegression(max_iter=1000), features, labels[:, 1], cv=halves).mean())


def read_embedding(path: str) -> Embedding:
    return Embedding(read_rows(path.removesuffix(".npy") + ".ids.txt")[:, 0], np.load(path, mmap_mode="r"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("vectors")
    parser.add_argument("--targets")
    parser.add_argument("--directed", action="store_true")
    args = parser.parse_args()

    split = Split(read_rows(f"{args.folder}/edges.txt.gz"), read_rows(f"{args.folder}/pairs.txt.gz"), args.directed)
    vectors = split.by_id(read_embedding(args.vectors))
    scores = link_scores(split, vectors, split.by_id(read_embedding(args.targets)) if args.targets else None)
    scores["similar_recall"] = similar_recall(split, vectors)
    if os.path.exists(labels := f"{args.folder}/labels.txt"):
        scores["micro_f1"] = micro_f1(read_rows(labels), vectors)
    print(json.dumps({name: round(score, 1) for name, score in scores.items()}))


if __name__ == "__main__":
    main()
