"""The benchmark's problems. Each is a loss whose least value is 0, and a seed moves, turns or reshuffles it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from botui import Choice, Integer, Real


@dataclass(frozen=True)
class Problem:
    space: dict
    loss: Callable[[dict], float]  # NaN where a trial fails
    budget: int
    noise: float = 0.0  # the sd of what is added to each result
    wild: float = 0.0  # the share of results that come out a thousand times too high
    batch: int = 1  # how many trials are asked for before any is told


def cube(count):
    return {f"x{i}": Real(0, 1) for i in range(count)}


def rotation(rng, size):
    return np.linalg.qr(rng.normal(size=(size, size)))[0]


def placed(shape, size, budget, turned=True, among=None, **traits):
    """A shape with its optimum anywhere in the middle 70% of each range, along `size` of `among` parameters."""

    def make(rng):
        centre, axes = rng.uniform(0.15, 0.85, size), rotation(rng, size) if turned else np.eye(size)
        names = rng.permutation(list(cube(among or size)))[:size]
        return Problem(
            cube(among or size), lambda p: float(shape(axes @ ([p[name] for name in names] - centre))), budget, **traits
        )

    return make


def bowl(z):
    return np.linspace(1, 4, len(z)) @ z**2


def skewed(z):
    return np.sum(np.expm1(4 * z) - 4 * z)


def ellipsoid(z):
    return np.geomspace(1, 1000, len(z)) @ z**2


def rosenbrock(z):
    x = 4 * z + 1
    return 100 * np.sum((x[1:] - x[:-1] ** 2) ** 2) + np.sum((x[:-1] - 1) ** 2)


def cone(z):
    return math.sqrt(np.geomspace(1, 30, len(z)) @ z**2)


def powers(z):
    return np.sum(np.abs(3 * z) ** np.linspace(2, 5, len(z)))


def rastrigin(z):
    return np.sum(36 * z**2 + 6 * np.sin(6 * np.pi * z) ** 2)


def styblinski_tang(z):
    x = 8 * z - 2.903534
    return np.sum((x**4 - 16 * x**2 + 5 * x) / 2 + 39.166166)


def terraces(z):
    return np.geomspace(1, 30, len(z)) @ np.round(12 * z) ** 2


def well(z):
    return -math.expm1(-np.linspace(8, 30, len(z)) @ z**2)


def brink(z):
    return math.nan if z[0] > 0.03 else skewed(z)


def peaks(rng):
    """Eight wells of different shapes, of which one is deepest."""
    centres, depths = rng.uniform(0.1, 0.9, (8, 3)), np.r_[1, rng.uniform(0.4, 0.85, 7)]
    shapes = np.array([rotation(rng, 3) * rng.uniform(2, 7, (3, 1)) for _ in depths])

    def loss(p):
        offsets = np.einsum("kij,kj->ki", shapes, [p["x0"], p["x1"], p["x2"]] - centres)
        return float(1 - np.max(depths * np.exp(-np.sum(offsets**2, axis=1))))

    return Problem(cube(3), loss, 60)


def mixed(rng):
    """Options, a count and ranges, where the best setting of a range depends on an option."""
    methods = dict(
        zip("abcde", zip(rng.permutation([0, 0.15, 0.3, 0.5, 0.8]), rng.uniform(0.1, 0.9, 5), strict=True), strict=True)
    )
    formats = dict(zip("uvw", rng.permutation([0, 0.2, 0.5]), strict=True))
    count, middle, rate = rng.integers(3, 18), rng.uniform(0.25, 0.75), 10 ** rng.uniform(-4, -1)

    def loss(p):
        (cost, place), off = methods[p["method"]], math.log10(p["rate"] / rate) / 5
        ranges = 3 * (p["x0"] - place) ** 2 + 2 * (p["x1"] - middle + off / 2) ** 2 + off**2
        return float((1 + cost) * (1 + formats[p["format"]] + ranges + 0.3 * math.log(p["count"] / count) ** 2) - 1)

    options = {"method": Choice(list(methods)), "format": Choice(list(formats))}
    return Problem(options | {"count": Integer(1, 20), "rate": Real(1e-5, 1, log=True)} | cube(2), loss, 60)


def screen(rng):
    """A made-up reaction screen, five experiments a round: a yield that saturates, from effects and interactions."""
    sizes = {"ligand": 10, "base": 6, "solvent": 5, "additive": 4}
    shapes = np.diag(list(sizes.values())).clip(1)
    score = sum(rng.normal(0, rng.uniform(0.4, 1.4), shape) for shape in shapes) + rng.normal(0, 0.3, shapes.max(0))
    score += sum(rng.normal(0, 0.4, shapes[i] * shapes[j]) for i in range(4) for j in range(i))
    yields = 1 / (1 + np.exp(score.max() - 2 - score))
    space = {name: Choice([f"{name} {i}" for i in range(size)]) for name, size in sizes.items()}

    def loss(p):
        return float(yields.max() - yields[tuple(space[name].options.index(p[name]) for name in space)])

    return Problem(space, loss, 40, batch=5)


PROBLEMS = {
    "ellipsoid-5": placed(ellipsoid, 5, 60),
    "rosenbrock-3": placed(rosenbrock, 3, 50),
    "cone-6": placed(cone, 6, 60),
    "powers-10": placed(powers, 10, 80),
    "rastrigin-3": placed(rastrigin, 3, 60),
    "styblinski-4": placed(styblinski_tang, 4, 60, turned=False),
    "peaks-3": peaks,
    "terraces-4": placed(terraces, 4, 50),
    "well-4": placed(well, 4, 50),
    "4-of-30": placed(skewed, 4, 60, among=30),
    "noisy-6": placed(bowl, 6, 60, noise=0.1),
    "wild-4": placed(skewed, 4, 50, wild=0.06),
    "failing-4": placed(brink, 4, 50),
    "batches-5": placed(skewed, 5, 64, batch=8),
    "mixed-6": mixed,
    "screen-4": screen,
}
