"""Made-up lab campaigns, run through a table: with a context, and on plates that have one value of an input.

python -m tests.benchmarks.contexts [SEEDS [FIRST_SEED]]

With a context, a table starts with 30 random experiments under other circumstances, and botui then suggests three
rounds of four. Three plates of eight follow 12 random experiments.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from botui.request.tables import open_table
from botui.tables.suggest import suggest_batch

EARLIER, ROUNDS, ROUND, NOISE = 30, 3, 4, 2
SOLVENTS = ["DMF", "THF", "toluene", "water"]
SPECS = ["a=0..100:step=1", "b=0..100:step=1", "c=0..100:step=1", f"solvent={','.join(SOLVENTS)}"]
WAYS = "--context", "its own rows alone", "the column ignored"
PLATE_WAYS = "--same", "no shared value"
FAMILIES = "offset", "scale", "shifted optimum", "unrelated", "humidity", "humidity, with a requirement"


def peak(rng: np.random.Generator) -> Callable[..., float]:
    """A function of a setting, from 0 to 1, whose optimum can be moved by `shift`."""
    centre, widths = rng.uniform(25, 75, 3), rng.uniform(30, 60, 3)
    solvents = dict(zip(SOLVENTS, rng.permutation([1, 0.8, 0.6, 0.4]), strict=True))

    def height(setting, shift=0):
        x = np.array([setting[name] for name in "abc"])
        return solvents[setting["solvent"]] * np.exp(-np.sum(((x - (centre + shift).clip(0, 100)) / widths) ** 2))

    return height


def random_setting(rng: np.random.Generator) -> dict:
    return dict(zip("abc", rng.integers(0, 101, 3).tolist(), strict=True)) | {"solvent": rng.choice(SOLVENTS)}


def circumstances(family: str, rng: np.random.Generator) -> tuple[list, list, Callable]:
    """The contexts of the earlier rows and of the rounds, and a function that gives a setting's height and yield."""
    shared = peak(rng)
    if family.startswith("humidity"):  # which is new in every round, and moves the best value of one input
        humidities = rng.uniform(20, 80, EARLIER + ROUNDS).round(1).tolist()

        def in_humidity(setting, humidity):
            height = shared(setting, np.array([humidity - 50, 0, 0]))
            return height, (90 - humidity / 4) * height

        return humidities[:EARLIER], humidities[EARLIER:], in_humidity
    peaks = {name: peak(rng) if family == "unrelated" else shared for name in "ABC"}
    offsets = dict(zip("ABC", rng.uniform(0, 50, 3) * (family == "offset"), strict=True))
    scales = dict(zip("ABC", rng.uniform(20, 100, 3) if family == "scale" else [60] * 3, strict=True))
    shifts = dict(zip("ABC", rng.normal(0, 12, (3, 3)) * (family == "shifted optimum"), strict=True))

    def on_substrate(setting, name):
        height = peaks[name](setting, shifts[name])
        return height, offsets[name] + scales[name] * height

    return ["A", "B"] * (EARLIER // 2), ["C"] * ROUNDS, on_substrate


def campaign(family: str, way: str, seed: int, folder: str) -> list[float]:
    """After each round, the best true height in that round's context, as a percentage of the peak's."""
    rng = np.random.default_rng([seed, FAMILIES.index(family)])
    earlier, rounds, truth = circumstances(family, rng)
    require = ["purity >= 92"] if "requirement" in family else []
    rows = []

    def run(setting, context):
        height, result = truth(setting, context)
        purity, noise = 100 - setting["b"] / 10 * bool(require), rng.normal(0, NOISE, 2)
        results = f"{result + noise[0]:.1f}", f"{purity + noise[1] / 20:.2f}"
        cells = [context, *(setting[name] for name in (*"abc", "solvent")), *results]
        rows.append((context, cells, height if purity >= 92 else 0))

    for context in earlier:
        run(random_setting(rng), context)
    path, bests = Path(folder) / "table.csv", []
    for context in rounds:
        kept = [cells for other, cells, _ in rows if other == context or way != "its own rows alone"]
        path.write_text("\n".join(["context,a,b,c,solvent,yield,purity", *(",".join(map(str, row)) for row in kept)]))
        role = {"context": [f"context={context}"]} if way == "--context" else {"ignore": ["context"]}
        flags = {"maximize": ["yield"], "require": require, "specs": SPECS, "seed": seed, **role}
        for setting in suggest_batch(open_table(str(path), lambda _: None, ROUND, **flags), ROUND).settings:
            run(setting, context)
        bests.append(100 * max(height for other, _, height in rows[EARLIER:] if other == context))
    return bests


def plates(name: str, way: str, seed: int, folder: str) -> list[float]:
    """After each plate that has one value of the input `name`, the best true height as a percentage of the peak's."""
    rng = np.random.default_rng(seed)
    height, path = peak(rng), Path(folder) / "table.csv"
    flags = {"maximize": ["yield"], "specs": SPECS, "seed": seed, "same": [] if way == "no shared value" else [name]}
    lines, bests, settings = ["a,b,c,solvent,yield"], [], [random_setting(rng) for _ in range(12)]
    for _ in range(ROUNDS):
        for setting in settings[len(lines) - 1 :]:
            lines.append(",".join(map(str, [*setting.values(), round(90 * height(setting) + rng.normal(0, NOISE), 1)])))
        path.write_text("\n".join(lines))
        settings += suggest_batch(open_table(str(path), lambda _: None, 8, **flags), 8).settings
        bests.append(100 * max(map(height, settings)))
    return bests


def main(seeds: int = 30, first: int = 0) -> None:
    for run, cases, ways in (campaign, FAMILIES, WAYS), (plates, ["a", "solvent"], PLATE_WAYS):
        print(f"\n|After rounds 1 and {ROUNDS}|{'|'.join(ways)}|\n{'|---' * (len(ways) + 1)}|")
        for case in cases:
            cells = []
            for way in ways:
                with tempfile.TemporaryDirectory() as folder:
                    bests = np.array([run(case, way, seed, folder) for seed in range(first, first + seeds)])
                means, errors = bests.mean(axis=0), bests.std(axis=0, ddof=1) / seeds**0.5
                cells.append(", ".join(f"{means[index]:.0f}±{errors[index]:.0f}" for index in (0, -1)))
            print(f"|{case}|{'|'.join(cells)}|", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
