"""Real jobs, each small enough to be run thousands of times. They need scikit-learn, xz and gcc.

A job gives every measurement of a setting's loss: one if it is exact, one for each of a few seeds if not, and NaN if it
fails. Their mean counts as the truth.
"""

import argparse
import inspect
import math
import subprocess
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeRegressor

from botui import Choice, Integer, Real
from botui.core.space.settings import drop_inapplicable

SEEDS = range(3)
FLAGS = (
    "inline", "unroll-loops", "tree-vectorize", "omit-frame-pointer", "jump-tables", "if-conversion", "tree-pre",
    "tree-ch", "crossjumping", "peephole2", "reorder-blocks", "align-functions", "ivopts", "move-loop-invariants",
)  # fmt: skip
PROGRAM = """
static int clamp(int x, int low, int high) { return x < low ? low : x > high ? high : x; }
static unsigned mix(unsigned h, int x) { h ^= x; h *= 2654435761u; return h ^ h >> 15; }
void sort(int *a, int n) {
    for (int i = 1; i < n; i++) { int x = a[i], j = i; for (; j && a[j - 1] > x; j--) a[j] = a[j - 1]; a[j] = x; }
}
void blur(const int *in, int *out, int w, int h) {
    for (int y = 0; y < h; y++) for (int x = 0; x < w; x++) {
        int sum = 0;
        for (int k = 0; k < 9; k++) sum += in[clamp(y + k / 3 - 1, 0, h - 1) * w + clamp(x + k % 3 - 1, 0, w - 1)];
        out[y * w + x] = sum / 9;
    }
}
int interpret(const char *code, int *top) {
    for (;;) switch (*code++) {
        case '+': top--; top[0] += top[1]; break;
        case '-': top--; top[0] -= top[1]; break;
        case '*': top--; top[0] *= top[1]; break;
        case '/': top--; top[0] = top[1] ? top[0] / top[1] : 0; break;
        case ',': top--; top[0] = mix(top[0], top[1]); break;
        case '.': sort(top - 7, 8); break;
        case 0: return clamp(mix(17, *top), -99, 99);
        default: *++top = code[-1];
    }
}
"""


@dataclass(frozen=True)
class Job:
    space: dict
    measure: Callable[..., list[float]]
    known: dict = field(default_factory=dict)

    def repeats(self, params):
        """No setting is run twice."""
        params = drop_inapplicable(self.space, params)
        if (key := tuple(params.items())) not in self.known:
            with warnings.catch_warnings(action="ignore"):
                self.known[key] = np.array(self.measure(**params), float)
        return self.known[key]

    def truth(self, params):
        return float(self.repeats(params).mean())


@cache
def split(name):
    """One of scikit-learn's bundled tables, standardised: inputs to train and to test on, and then their targets."""
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    return train_test_split((x - x.mean(axis=0)) / (x.std(axis=0) + 1e-9), y, train_size=300, random_state=0)


def squared_error(model):
    x, test_x, y, test_y = split("diabetes")
    return np.mean((model.fit(x, y / y.std()).predict(test_x) - test_y / y.std()) ** 2)


def network(units, **settings):
    x, test_x, y, test_y = split("digits")
    models = (MLPClassifier([units], max_iter=6, random_state=seed, **settings) for seed in SEEDS)
    return [log_loss(test_y, model.fit(x, y).predict_proba(test_x)) for model in models]


def boosting(**settings):
    return [squared_error(GradientBoostingRegressor(n_estimators=20, random_state=seed, **settings)) for seed in SEEDS]


def svr_or_tree(model, **settings):
    regressor = (
        SVR(max_iter=20_000, **settings) if model == "svr" else DecisionTreeRegressor(random_state=0, **settings)
    )
    return [squared_error(regressor)]


def classifier(name, **settings):
    x, test_x, y, test_y = split(name)
    return [1 - SVC(max_iter=5_000, **settings).fit(x, y).score(test_x, test_y)]


def neighbours(**settings):
    return [squared_error(KNeighborsRegressor(**settings))]


def xz(**settings):
    """The size of one of Python's own modules, packed. xz refuses lc + lp > 4."""
    options = ",".join(f"{name}={value}" for name, value in settings.items())
    text = inspect.getsource(argparse).encode()[:50_000]
    packed = subprocess.run(["xz", "-c", f"--lzma2=dict=64KiB,{options}"], input=text, capture_output=True, check=False)
    return [math.nan if packed.returncode else len(packed.stdout)]


def gcc(level, **flags):
    """The size of the machine code."""
    with tempfile.TemporaryDirectory() as folder:
        switches, target = [f"-f{'' if on else 'no-'}{flag}" for flag, on in flags.items()], Path(folder, "program.o")
        subprocess.run(["gcc", "-xc", "-c", level, *switches, "-o", target, "-"], input=PROGRAM, text=True, check=True)
        return [int(subprocess.check_output(["size", target]).split()[6])]


SVM = {  # as most people give it, without `when`: only poly has a degree, and linear has no gamma
    "kernel": Choice(["linear", "rbf", "poly", "sigmoid"]),
    "C": Real(1e-3, 1e3, log=True),
    "gamma": Real(1e-4, 10, log=True),
    "degree": Integer(2, 5),
}
JOBS = {
    "network-digits": Job(
        {
            "units": Integer(8, 128, log=True),
            "activation": Choice(["relu", "tanh", "logistic"]),
            "solver": Choice(["adam", "sgd"]),
            "learning_rate_init": Real(1e-4, 0.3, log=True),
            "alpha": Real(1e-6, 10, log=True),
            "batch_size": Integer(32, 256, log=True),
            "momentum": Real(0, 0.99, when="solver == 'sgd'"),
        },
        network,
    ),
    "boosting-diabetes": Job(
        {
            "learning_rate": Real(0.01, 1, log=True),
            "max_depth": Integer(1, 8),
            "min_samples_leaf": Integer(1, 64, log=True),
            "subsample": Real(0.2, 1),
            "max_features": Integer(1, 10),
        },
        boosting,
    ),
    "svr-or-tree": Job(
        {
            "model": Choice(["svr", "tree"]),
            "kernel": Choice(["rbf", "sigmoid", "poly"], when="model == 'svr'"),
            "C": Real(1e-2, 1e2, log=True, when="model == 'svr'"),
            "gamma": Real(1e-4, 1, log=True, when="model == 'svr'"),
            "epsilon": Real(0.01, 1, log=True, when="model == 'svr'"),
            "degree": Integer(1, 4, when="kernel == 'poly'"),
            "max_depth": Integer(1, 12, when="model == 'tree'"),
            "min_samples_leaf": Integer(1, 64, log=True, when="model == 'tree'"),
        },
        svr_or_tree,
    ),
    "svc-digits": Job(SVM, partial(classifier, "digits")),
    "svr-diabetes": Job(SVM, partial(svr_or_tree, "svr")),
    "neighbours-diabetes": Job(
        {
            "n_neighbors": Integer(1, 60),
            "weights": Choice(["uniform", "distance"]),
            "metric": Choice(["minkowski", "chebyshev", "cosine", "canberra"]),
            "p": Integer(1, 4),  # only minkowski has it
            "leaf_size": Integer(5, 80),  # it changes the speed, and never the result
        },
        neighbours,
    ),
    "xz": Job(
        {
            **dict.fromkeys(["lc", "lp", "pb"], Integer(0, 4)),
            "nice": Integer(4, 273, log=True),
            "depth": Integer(1, 500, log=True),
            "mf": Choice(["hc3", "hc4", "bt2", "bt3", "bt4"]),
            "mode": Choice(["fast", "normal"]),
        },
        xz,
    ),
    "gcc": Job({"level": Choice(["-O1", "-O2", "-O3", "-Os"]), **dict.fromkeys(FLAGS, Choice([0, 1]))}, gcc),
}
