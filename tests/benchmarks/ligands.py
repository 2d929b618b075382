"""Screening made-up ligands in rounds of five: by their descriptors, by descriptors that are noise, and by name.

python -m tests.benchmarks.ligands [SEEDS | --time]
"""

import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from botui import Choice, Real, Study
from botui.core.space.descriptors import Descriptors
from tests.benchmarks.speed.tables import BASELINE, seconds

ROUND, MARKS, NOISE = 5, (15, 25, 40), 2
SOLVENTS = {"DMAc": 1.0, "toluene": 0.8, "THF": 0.6, "water": 0.4}


@dataclass(frozen=True)
class Screen:
    descriptors: np.ndarray
    yields: np.ndarray  # of each ligand, under its best conditions
    conditions: bool = False  # whether there are a solvent and a temperature to choose as well

    def of(self, ligand: str, solvent: str = "DMAc", temperature: float = 90) -> float:
        return self.yields[int(ligand[1:])] * SOLVENTS[solvent] * np.exp(-(((temperature - 90) / 60) ** 2))


def peak(properties, rng):
    best, width = rng.normal(0, 1, properties.shape[1]), properties.shape[1] / 2
    return 100 * np.exp(-np.sum(((properties - best) / width) ** 2, axis=1))


def slope(properties, rng):
    return 100 / (1 + np.exp(2 - properties @ rng.choice([-1, 1], properties.shape[1]) / properties.shape[1] ** 0.5))


def mixed(rng, ligands, columns, shape, hidden=8, relevant=3):
    """Each descriptor is a noisy mixture of all the hidden properties."""
    properties = rng.standard_normal((ligands, hidden))
    mixtures = properties @ rng.standard_normal((hidden, columns)) / hidden**0.5
    return mixtures + rng.normal(0, 0.3, mixtures.shape), shape(properties[:, :relevant], rng)


def families(rng, ligands, columns, shape, hidden=15, relevant=3):
    """Each descriptor measures one hidden property, some properties have many, and some descriptors are skewed."""
    properties = rng.standard_normal((ligands, hidden))
    family = np.append(np.arange(hidden), rng.choice(hidden, columns - hidden, p=rng.dirichlet(np.ones(hidden))))
    measured = properties[:, family] + rng.normal(0, 0.35, (ligands, columns))
    return np.where(rng.random(columns) < 0.3, np.exp(measured), measured), shape(properties[:, :relevant], rng)


def needles(rng, ligands, columns, shape, relevant=2):
    """The descriptors are independent, and only a few matter."""
    descriptors = rng.standard_normal((ligands, columns))
    return descriptors, shape(descriptors[:, rng.choice(columns, relevant, replace=False)], rng)


SCREENS: dict[str, Callable[[np.random.Generator], Screen]] = {
    "mixed, peak": lambda rng: Screen(*mixed(rng, 2_000, 200, peak)),
    "mixed, slope": lambda rng: Screen(*mixed(rng, 2_000, 200, slope)),
    "families, peak": lambda rng: Screen(*families(rng, 2_000, 200, peak)),
    "2 of 200, peak": lambda rng: Screen(*needles(rng, 2_000, 200, peak)),
    "3 of 200, slope": lambda rng: Screen(*needles(rng, 2_000, 200, slope, 3)),
    "mixed, with conditions": lambda rng: Screen(*mixed(rng, 2_000, 200, peak, 5), conditions=True),
    "100, with conditions": lambda rng: Screen(*families(rng, 100, 200, slope), conditions=True),
}


def described(table: np.ndarray) -> Choice:
    """The ligands L0, L1 and so on, one for each row."""
    names = [f"L{row}" for row in range(len(table))]
    return Choice(names).with_descriptors(
        Descriptors.from_matrix(names, [f"d{column}" for column in range(table.shape[1])], table)
    )


def screened(screen: Screen, ligand: Choice, seed: int, trials: int) -> np.ndarray:
    """The best true yield so far after each experiment, as a percentage of the best there is. Results have noise."""
    conditions = {"solvent": Choice(list(SOLVENTS)), "temperature": Real(20, 120)} if screen.conditions else {}
    study, found = Study({"ligand": ligand, **conditions}, "maximize", seed=seed), []
    rng = np.random.default_rng([seed, 1])
    while len(found) < trials:
        for trial in [study.ask() for _ in range(ROUND)]:
            found.append(screen.of(**trial.params))
            study.tell(trial, rng.normal(found[-1], NOISE))
    return 100 * np.maximum.accumulate(found) / screen.yields.max()


def timed() -> None:
    """Five suggestions from 200 rows, as a whole process."""
    import resource  # Windows has none

    screen = SCREENS["mixed, with conditions"](rng := np.random.default_rng(0))
    described = ["ligand," + ",".join(f"d{column}" for column in range(screen.descriptors.shape[1]))]
    described += (f"L{row}," + ",".join(map(str, each.round(5))) for row, each in enumerate(screen.descriptors))
    results = ["ligand,solvent,temperature,yield"]
    for _ in range(200):
        setting = f"L{rng.integers(len(screen.yields))}", rng.choice(list(SOLVENTS)), round(rng.uniform(20, 120), 1)
        results.append(",".join(map(str, [*setting, round(rng.normal(screen.of(*setting), NOISE), 1)])))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "ligands.csv").write_text("\n".join(described))
        Path(folder, "results.csv").write_text("\n".join(results))
        command = [sys.executable, "-m", "botui", "suggest", f"{folder}/results.csv", "--maximize", "yield"]
        command += ["--describe", f"ligand={folder}/ligands.csv"]
        ours, base = np.median([(seconds(command), seconds(BASELINE)) for _ in range(7)], axis=0)
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"{ours:.2f} s, {ours / base:.1f} times the import of scipy.optimize; {megabytes:.0f} MB")


def main(seeds: int) -> None:
    print(f"{'After ' + ', '.join(map(str, MARKS)):24}{'described':18}{'by noise':18}by name")
    for number, (name, make) in enumerate(SCREENS.items()):
        curves = []
        for seed in range(seeds):
            screen = make(rng := np.random.default_rng([seed, number, 77]))
            ligand, noise = described(screen.descriptors), described(rng.standard_normal(screen.descriptors.shape))
            curves.append(
                [screened(screen, each, seed, MARKS[-1]) for each in (ligand, noise, ligand.with_descriptors(None))]
            )
        means = np.mean(curves, axis=0)[:, np.array(MARKS) - 1]
        print(f"{name:24}" + "".join(f"{', '.join(f'{each:.0f}' for each in row):18}" for row in means), flush=True)


if __name__ == "__main__":
    timed() if "--time" in sys.argv else main(int(sys.argv[1]) if sys.argv[1:] else 20)
