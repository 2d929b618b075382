"""Imported results that contradict a study's own."""

import re

import pytest

from botui import Study
from tests.study.analysis.interfaces import named_everywhere
from tests.study.studies import SQUARE, noisy, square_bowl


def imported(call, seed, offset, sd):
    Study(SQUARE, seed=seed, metric="loss", path="old").optimize(noisy(seed, sd), 25)
    call("new", "s", "-p", "x=0..1", "-p", "y=0..1", "--minimize", "loss", "--from", "old", "--seed", seed + 100)
    study, measure = Study.open("s"), noisy(seed + 100, sd)
    study.optimize(lambda params: measure(params) + offset, 40)
    return study, call("status", "s").stdout


@pytest.mark.parametrize("sd", [0, 0.01])
@pytest.mark.parametrize("seed", range(3))
def test_imported_results_that_disagree_are_named_and_not_recommended(call, seed, sd):
    study, said = imported(call, seed, 0.1, sd)
    assert re.search(r"The results from old disagree with this study's own: .* about 0.(1|09)\d* higher here", said)
    pick = named_everywhere(call, study)
    assert study.predict(pick.params)["loss"].mean == pytest.approx(0.1, abs=0.03)
    assert pick.origin != "added" and square_bowl(pick.params) < 0.02


@pytest.mark.parametrize("sd", [0, 0.01])
@pytest.mark.parametrize("seed", range(3))
def test_imported_results_of_the_same_job_pass(call, seed, sd):
    assert "disagree" not in imported(call, seed, 0, sd)[1]
