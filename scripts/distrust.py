"""Measures how well backfilled features of pairs foresee negative ratings.

    python3 scripts/distrust.py TREELINE RATINGS [--train 24000]

RATINGS has a source, a target, a rating and a time in each row, in order of time and with no header, as SNAP's Bitcoin
OTC has. Gradient boosting is fitted to the first rows and scored on the rest. It needs numpy and scikit-learn.
"""

import argparse
import gzip
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score

SEEDS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("treeline")
    parser.add_argument("ratings", type=Path)
    parser.add_argument("--train", type=int, default=24000, help="how many rows to fit to")
    args = parser.parse_args()

    data = args.ratings.read_bytes()
    text = (gzip.decompress(data) if args.ratings.suffix == ".gz" else data).decode()
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as events:
        events.write("src,dst,weight,ts\n" + text)
        events.flush()
        command = [args.treeline, "backfill", events.name, "--at", events.name, "--out", "-"]
        rows = subprocess.check_output(command, env={"TREELINE_NEUTRAL_WEIGHT": "0"})
    features = np.array([list(json.loads(row)["features"].values()) for row in rows.splitlines()], dtype=float)
    negative = np.array([float(line.split(",")[2]) < 0 for line in text.splitlines()])

    scores = []
    for seed in range(SEEDS):
        model = HistGradientBoostingClassifier(random_state=seed).fit(features[: args.train], negative[: args.train])
        foreseen = model.predict_proba(features[args.train :])[:, 1]
        scores.append(average_precision_score(negative[args.train :], foreseen))
    print(json.dumps({"average_precision": np.mean(scores)}))


if __name__ == "__main__":
    main()
