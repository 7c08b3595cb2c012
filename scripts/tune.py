"""Chooses a peer's settings for a graph, and records them in tuned.json for the benchmarks.

    python3 scripts/tune.py {cleora,fastrp,prone} EDGES [--directed]

The graph's name is that of the folder of EDGES. A part of EDGES is set aside to validate on, so the pairs that score.py
asks about have no say. Each setting in turn takes the value that gives the highest sum of link AUC and recall of
similar nodes.
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np

from peers import PEERS, Peer, Rows, Settings, read_rows
from score import Split, link_scores, links, similar_recall

VALIDATION_SHARE = 0.15
VALIDATION_SOURCES = 2000
TABLE = Path(__file__).with_name("tuned.json")


def validation_split(edges: Rows, directed: bool) -> Split:
    """Holds out some edges, and pairs those of some sources with as many non-edges."""
    random = np.random.default_rng(1)
    held_out, kept = np.split(random.permutation(edges), [round(VALIDATION_SHARE * len(edges))])
    if not directed:
        held_out = np.concatenate([held_out, held_out[:, ::-1]])
    sources = random.permutation(np.unique(kept))[:VALIDATION_SOURCES]
    held_out = held_out[np.isin(held_out[:, 0], sources)]
    drawn = np.column_stack([random.choice(nodes, len(held_out)) for nodes in (sources, np.unique(edges))])
    linked = links(edges, int(edges.max()) + 1, directed)[drawn[:, 0], drawn[:, 1]].A1
    non_edges = drawn[~linked & (drawn[:, 0] != drawn[:, 1])]
    pairs = np.concatenate([np.insert(held_out, 2, 1, axis=1), np.insert(non_edges, 2, 0, axis=1)])
    return Split(kept, random.permutation(pairs), directed)


def tune(peer: Peer, split: Split) -> Settings:
    embed = peer.load()

    def score(settings: Settings) -> float:
        vectors = split.by_id(embed(split.edges, settings))
        auc, recall = link_scores(split, vectors)["auc"], similar_recall(split, vectors)
        print(f"validation AUC {auc:.1f}, recall {recall:.1f}  {settings}", file=sys.stderr, flush=True)
        return auc + recall

    best = peer.recommended()
    highest = score(best)
    for name, values in peer.choices.items():
        if name == "orientation" and not split.directed:
            continue
        for value in values[1:]:
            other = best | {name: value}
            if (result := score(other)) > highest:
                best, highest = other, result
    return best


def record(key: str, settings: Settings) -> None:
    """Sets one row of the table, which has a line for each."""
    table = json.loads(TABLE.read_text()) | {key: settings}
    lines = [f"  {json.dumps(name)}: {json.dumps(row)}" for name, row in sorted(table.items())]
    TABLE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("edges")
    parser.add_argument("--directed", action="store_true")
    args = parser.parse_args()
    best = tune(PEERS[args.peer], validation_split(read_rows(args.edges)[:, :2], args.directed))
    record(f"{Path(args.edges).absolute().parent.name}/{args.peer}", best)


if __name__ == "__main__":
    main()
