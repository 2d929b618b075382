"""When a run spends its trials on repeats."""

import re
from pathlib import Path

import numpy as np
import pytest

from botui import Integer, Real, Study

SQUARE = {"x": Real(0, 1), "y": Real(0, 1)}


def bowl(params):
    return (params["x"] - 0.3) ** 2 + (params["y"] - 0.6) ** 2


def test_exact_results_spend_no_trial_on_a_repeat(tmp_path):
    Study(SQUARE, seed=0, exact=True, path=tmp_path / "s").optimize(bowl, 10)
    study = Study(SQUARE, path=tmp_path / "s")  # it holds until it is changed
    study.add({"x": 0.9, "y": 0.1}, -5.0)
    study.optimize(bowl, 25)
    assert not any(trial.replicate for trial in study.trials) and study.recommended == study.best
    assert '"exact"' in re.search(r'"needs".*', (tmp_path / "s").read_text())[0]


@pytest.mark.parametrize(("key", "flags", "trials"), [("", [], 5), ("", ["--exact"], 3), ("exact = true", [], 3)])
def test_exact_as_a_flag_and_in_a_sweep(call, key, flags, trials):
    Path("a.toml").write_text(f'command = "echo y={{n}}"\nminimize = "y"\n{key}\n[parameters]\nn = "1..3:int"\n')
    assert call("run", "a.toml", *flags).stdout.startswith(f"{trials} trials")


def test_a_small_noisy_space_spends_its_budget_on_the_leaders():
    right = []
    for seed in range(10):
        study, rng = Study({"n": Integer(1, 12)}, seed=seed), np.random.default_rng(seed)
        study.optimize(lambda params, rng=rng: rng.normal(params["n"] * 7 % 12, 1.2), 60)
        tries = np.bincount([trial.params["n"] * 7 % 12 for trial in study.trials])
        assert tries.sum() == 60 and tries[:3].sum() > 25
        right.append(study.recommended.params["n"] == 12)
    assert sum(right) >= 8
