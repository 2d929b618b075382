"""How long five suggestions take, whole process, beside the import of scipy.optimize.

python -m tests.benchmarks.speed.tables [--large]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

BASELINE = [sys.executable, "-c", "import scipy.optimize"]


def write_table(path: Path, rows: int, numbers: int) -> None:
    rng = np.random.default_rng(0)
    x, solvent = rng.uniform(0, 100, (rows, numbers)).round(1), rng.integers(0, 6, rows)
    y = 90 - ((x[:, :4] - 60) ** 2).sum(axis=1) / 200 - 3 * solvent + rng.normal(0, 1, rows)
    lines = [",".join(["solvent", *(f"x{i}" for i in range(numbers)), "yield"])]
    lines += (f"S{s},{','.join(map(str, row))},{result:.1f}" for s, row, result in zip(solvent, x, y, strict=True))
    path.write_text("\n".join(lines) + "\n")


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    cases = [(200, 5, "3"), (2_000, 5, "10"), (20_000, 5, "none")]
    if "--large" in sys.argv:
        cases += [(10_000, 50, "none"), (100_000, 50, "none")]
    print("   rows  inputs  suggest  baseline  ratio  target")
    with tempfile.TemporaryDirectory() as folder:
        for rows, inputs, target in cases:
            write_table(path := Path(folder, f"{rows}.csv"), rows, inputs - 1)
            command = [sys.executable, "-m", "botui", "suggest", str(path), "--maximize", "yield"]
            pairs = [(seconds(command), seconds(BASELINE)) for _ in range(5 if rows <= 2_000 else 1)]
            ours, base = np.median(pairs, axis=0)
            print(f"{rows:7,}  {inputs:6}  {ours:5.2f} s  {base:6.2f} s  {ours / base:5.1f}  {target:>6}")


if __name__ == "__main__":
    main()
