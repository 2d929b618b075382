"""A training script that knows nothing of botui: it takes flags, and prints how well it did."""

import argparse

from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

parser = argparse.ArgumentParser()
parser.add_argument("--c", type=float, default=1.0)
parser.add_argument("--gamma", type=float, default=0.01)
parser.add_argument("--kernel", default="rbf")
args = parser.parse_args()

scores = cross_val_score(SVC(C=args.c, gamma=args.gamma, kernel=args.kernel), *load_digits(return_X_y=True), cv=3)
print(f"accuracy: {scores.mean():.4f}  spread: {scores.std():.4f}")
