"""The guide's example of related studies, against the same search from a cold start.

python -m tests.benchmarks.guide [SEEDS]

It runs the guide's own code, and prints the mean of the best accuracy so far after each trial.
"""

import contextlib
import sys
import tempfile
from pathlib import Path

import numpy as np

GUIDE = Path(__file__).parents[2] / "docs" / "guide" / "python.md"
EARLIER_TRIALS, TRIALS = 25, 15


def run_example():
    """Run the example in the present folder, and return the names that it defines."""
    section = GUIDE.read_text("utf-8").split("## Learn from earlier studies")[1]
    names = {}
    exec("from botui import *\n" + section.split("```python")[1].split("```")[0], names)
    return names


def main(seeds=20):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        names = run_example()
    tune, datasets = names["tune"], names["datasets"]
    best = {"cold": [], "like": []}
    for seed in range(seeds):
        earlier = [tune(load, EARLIER_TRIALS, seed=seed) for load in (datasets.load_wine, datasets.load_breast_cancer)]
        for way, like in ("cold", None), ("like", earlier):
            trials = tune(datasets.load_digits, TRIALS, seed=seed, like=like).trials
            best[way].append(np.maximum.accumulate([trial.value for trial in trials]))
    print("trial", *(f"{number:6}" for number in range(1, TRIALS + 1)))
    for way, runs in best.items():
        print(f"{way:5}", *(f"{mean:.4f}" for mean in np.mean(runs, axis=0)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
