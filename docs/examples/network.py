"""A training script that knows nothing of botui: it trains a network on digits, and prints each epoch's loss."""

import argparse

from sklearn.datasets import load_digits
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

parser = argparse.ArgumentParser()
parser.add_argument("--solver", default="adam")
parser.add_argument("--rate", type=float, default=0.001)
parser.add_argument("--momentum", type=float, default=0.9)
parser.add_argument("--width", type=int, default=100)
parser.add_argument("--decay", type=float, default=0.0001)
args = parser.parse_args()

images, labels = load_digits(return_X_y=True)
x, held_out, y, truth = train_test_split(images / 16, labels, random_state=0)
network = MLPClassifier(
    [args.width],
    solver=args.solver,
    learning_rate_init=args.rate,
    momentum=args.momentum,
    alpha=args.decay,
    batch_size=32,
    random_state=0,
)
for epoch in range(1, 51):
    network.partial_fit(x, y, classes=range(10))
    print(f"epoch {epoch} loss: {log_loss(truth, network.predict_proba(held_out)):.4f}")
