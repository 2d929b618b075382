"""What a run costs beyond its trials: python -m tests.benchmarks.speed.runs (needs the extra `race`)."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from botui import Real, Study
from botui.core.events import Command
from botui.core.space.spec import parse_space
from botui.run import runner
from tests.benchmarks.speed.screen import bowl, large_study
from tests.running import prepared_study
from tests.stores import store_of

NAMES, TRIALS = "abcd", 60
TRIVIAL = ["awk", "BEGIN { print ({a} - 0.3)^2 + ({b} - 0.6)^2 + sin(5 * ({c})) * ({d}) }"]


def run(path, argv, total, jobs=1, metric="y", report=lambda trial: None, seed=0):
    space, command = parse_space([f"{name}=0..1" for name in NAMES]), Command(tuple(argv), str(path.parent), jobs)
    study = prepared_study(str(path), space, metric, command, total=total, seed=seed)
    runner.run(store_of(study), report)
    return study


def botui_stamps(path, seed):
    stamps = []
    run(path, TRIVIAL, TRIALS, report=lambda trial: stamps.append(time.perf_counter()), seed=seed)
    return stamps


def optuna_stamps(path, seed):
    """Nothing may import scipy before this, which makes Optuna nearly twice as slow."""
    import optuna
    from optuna.storages.journal import JournalFileBackend, JournalStorage

    def objective(trial):
        program = TRIVIAL[1]
        for name in NAMES:
            program = program.replace(f"{{{name}}}", repr(trial.suggest_float(name, 0, 1)))
        return float(subprocess.check_output([TRIVIAL[0], program]))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(
        storage=JournalStorage(JournalFileBackend(str(path))), sampler=optuna.samplers.GPSampler(seed=seed)
    )
    stamps = []
    study.optimize(objective, TRIALS, callbacks=[lambda *_: stamps.append(time.perf_counter())])
    return stamps


def report_costs(path, trials=30, steps=50):
    """Seconds for a step of a trial that is not stopped, in each library by turns, once ten trials have ended."""
    import optuna
    from optuna.storages.journal import JournalFileBackend, JournalStorage

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    ours = Study({"x": Real(0, 1)}, path=path, seed=0)
    theirs = optuna.create_study(storage=JournalStorage(JournalFileBackend(f"{path}.optuna")))
    costs = []
    for number in range(trials):
        curve = [1 / step - number / 100 for step in range(1, steps + 1)]  # each is better than all before it
        mine, other = ours.ask(), theirs.ask({"x": optuna.distributions.FloatDistribution(0, 1)})
        began = time.perf_counter()
        assert all(ours.report(mine, value) for value in curve)
        between = time.perf_counter()
        assert not any(other.report(value, step) or other.should_prune() for step, value in enumerate(curve))
        costs.append(((between - began) / steps, (time.perf_counter() - between) / steps))
        ours.tell(mine, curve[-1])
        theirs.tell(other, curve[-1])
    return map(median, zip(*costs[10:], strict=True))


def per_trial(stamps):
    """From trial 15 on, when both use their models and have imported what they need."""
    return (stamps[-1] - stamps[14]) / (len(stamps) - 15)


def busy_share(path):
    script = "sleep $(awk 'BEGIN { srand({trial}); print 1 + 2 * rand() }'); echo y={a} b={b} c={c} d={d}"
    trials = run(path, ["sh", "-c", script], 80, jobs=8).trials
    first, last = min(trial.started for trial in trials), max(trial.started for trial in trials)
    return sum(min(trial.duration, last - trial.started) for trial in trials) / (8 * (last - first))


def timed(action, repeats=7):
    def once():
        began = time.perf_counter()
        action()
        return time.perf_counter() - began

    return median(once() for _ in range(repeats))


def storage(path, trials):
    study = large_study(path, lambda x: {"value": bowl(x)}, trials, 10)
    status = [sys.executable, "-m", "botui", "status", path]
    return (
        timed(lambda: Study.open(path)),
        timed(lambda: study.add(dict.fromkeys(store_of(study).state.space, 0.5), 1.0), 51),
        timed(lambda: subprocess.check_output(status)),
    )


def main(folder):
    turns = [(botui_stamps(folder / f"a{seed}", seed), optuna_stamps(folder / f"b{seed}", seed)) for seed in range(9)]
    ours, theirs = (median(map(per_trial, runs)) for runs in zip(*turns, strict=True))
    print(f"per trial: botui {ours * 1000:.1f} ms, Optuna {theirs * 1000:.1f} ms: {ours / theirs:.2f} (at most 0.33)")
    ours, theirs = report_costs(folder / "f")
    print(f"per report: botui {ours * 1000:.2f} ms, Optuna {theirs * 1000:.2f} ms: {ours / theirs:.2f} (at most 1)")
    print(f"with -j 8, the slots are busy {busy_share(folder / 'c'):.1%} of the time (at least 95%)")
    sizes = storage(folder / "d", 1_000), storage(folder / "e", 10_000)
    for name, small, large in zip(("open", "append", "botui status"), *sizes, strict=True):
        print(f"{name}: {small * 1000:.1f} ms at 1,000 trials, {large * 1000:.1f} at 10,000: {large / small:.1f} times")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
