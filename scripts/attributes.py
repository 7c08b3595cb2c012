"""Classifies nodes that have tags, by Treeline's vectors and by a graph convolutional network (GCN), in percent.

    python3 scripts/attributes.py TREELINE FOLDER

FOLDER has edges.csv.gz (src,dst), nodes.jsonl.gz (id and tags) and labels.csv.gz (id,label). The graph is undirected,
and its ids count from 0. Each accuracy is the mean of three models that learned from half of the labels.
"""

import argparse
import json
import subprocess
import tempfile
from typing import Any

import numpy as np
import pandas
from numpy.typing import NDArray
from scipy.sparse import diags, identity
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from peers import Rows, Vectors, unit
from score import links, read_embedding

Mask = NDArray[np.bool_]

SPLITS = 3
HIDDEN, EPOCHS, RATE = 64, 100, 0.02
WEIGHT_DECAYS = [1e-6, 2e-5, 2e-4, 1e-3]


def embed(treeline: str, edges: Rows, nodes_path: str, size: int) -> Vectors:
    """Returns a unit vector for each id."""
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(f"{folder}/edges.txt", edges, "%d")
        command = [treeline, "embed", f"{folder}/edges.txt", "--nodes", nodes_path, "--out", f"{folder}/x.npy"]
        subprocess.run(command, env={"TREELINE_DIRECTED": "false", "TREELINE_ATTRIBUTE_DIM": "64"}, check=True)
        ids, vectors = read_embedding(f"{folder}/x.npy")
        rows = np.zeros((size, vectors.shape[1]), np.float32)
        rows[ids] = vectors
    return unit(rows)


def regression(vectors: Vectors, classes: Rows, train: Mask, test: Mask) -> float:
    features = 10**0.5 * vectors  # the same as C = 10
    model = LogisticRegression(max_iter=1000).fit(features[train], classes[train])
    return float(model.score(features[test], classes[test]))


def gcn(smoothing: Any, tags: Any, classes: Rows, known: Mask, decay: float) -> tuple[float, float]:
    """Trains two layers with dropout, by Adam. A tenth of the known labels choose the epoch.

    It returns that epoch's accuracy on those, and on the nodes that are not known.
    """
    random = np.random.default_rng(0)
    validation = known & (random.random(len(known)) < 0.1)
    train, wanted = known & ~validation, np.eye(classes.max() + 1, dtype=np.float32)[classes]
    shares = (train / train.sum()).astype(np.float32)[:, None]
    shapes = [(tags.shape[1], HIDDEN), (HIDDEN, wanted.shape[1])]
    layers = [0.1 * random.standard_normal(shape, np.float32) for shape in shapes]
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    best = (0.0, 0.0)
    for epoch in range(1, EPOCHS + 1):
        hidden = np.maximum(smoothing @ (tags @ layers[0]), 0)
        right = (smoothing @ (hidden @ layers[1])).argmax(axis=1) == classes
        if right[validation].mean() >= best[0]:
            best = (right[validation].mean(), right[~known].mean())

        kept = np.float32(2) * (random.random(hidden.shape, np.float32) < 0.5) * (hidden > 0)
        hidden *= kept
        errors = smoothing @ (shares * (softmax(smoothing @ (hidden @ layers[1]), axis=1) - wanted))
        gradients = [tags.T @ (smoothing @ (kept * (errors @ layers[1].T))) + decay * layers[0], hidden.T @ errors]
        for layer, mean, square, gradient in zip(layers, means, squares, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            layer -= RATE * mean / (1 - 0.9**epoch) / (np.sqrt(square / (1 - 0.999**epoch)) + 1e-8)
    return best


def tuned_gcn(edges: Rows, nodes_path: str, classes: Rows, halves: list[Mask]) -> list[float]:
    """Returns the accuracy for each half of known labels. The first also chooses the weight decay."""
    nodes = pandas.read_json(nodes_path, lines=True, dtype={"id": int}).sort_values("id")
    tags = TfidfVectorizer(analyzer=list, min_df=2, dtype=np.float32).fit_transform(nodes["tags"])
    matrix = (links(edges, len(classes), directed=False) + identity(len(classes), bool)).astype(np.float32)
    scale = diags(matrix.getnnz(axis=1).astype(np.float32) ** -0.5)
    smoothing = (scale @ matrix @ scale).tocsr()
    trials = {decay: gcn(smoothing, tags, classes, halves[0], decay) for decay in WEIGHT_DECAYS}
    decay = max(trials, key=lambda decay: trials[decay][0])
    return [trials[decay][1]] + [gcn(smoothing, tags, classes, half, decay)[1] for half in halves[1:]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("treeline")
    parser.add_argument("folder")
    args = parser.parse_args()

    edges, nodes_path = pandas.read_csv(f"{args.folder}/edges.csv.gz").to_numpy(), f"{args.folder}/nodes.jsonl.gz"
    classes = pandas.read_csv(f"{args.folder}/labels.csv.gz").sort_values("id")["label"].factorize()[0]
    size = len(classes)
    halves = [np.random.default_rng(seed + 1).random(size) < 0.5 for seed in range(SPLITS)]
    stripped = np.random.default_rng(0).random(size) < 0.1  # these lose their edges, to stand for new nodes
    whole = embed(args.treeline, edges, nodes_path, size)
    partial = embed(args.treeline, edges[~stripped[edges].any(axis=1)], nodes_path, size)
    scores = {
        "treeline": [regression(whole, classes, half, ~half) for half in halves],
        "without_edges": [regression(partial, classes, half & ~stripped, stripped) for half in halves],
        "gcn": tuned_gcn(edges, nodes_path, classes, halves),
    }
    print(json.dumps({name: round(100 * float(np.mean(accuracies)), 1) for name, accuracies in scores.items()}))


if __name__ == "__main__":
    main()
