"""`like=` from Python: what it gains, what it leaves alone, and what the study keeps."""

import math
from pathlib import Path

import numpy as np
import pytest

from botui import BotuiError, Choice, Integer, Real, Study
from botui.report import sentences
from botui.study.related import MatchQuestion
from tests.stores import store_of

SPACE = {name: Real(0, 1) for name in "abcd"}
OPTIMUM = {"a": 0.15, "b": 0.85, "c": 0.3, "d": 0.7}


def bowl(params, shift=0.0):
    return sum((params[name] - OPTIMUM[name] - shift) ** 2 for name in OPTIMUM if name in params)


def earlier(function=bowl, space=SPACE, count=60, seed=0, **options):
    """A study of random settings."""
    study, rng = Study(space, **options), np.random.default_rng(seed)
    for _ in range(count):
        params = {
            name: rng.uniform(each.low, each.high) if each.is_range else each.options[rng.integers(len(each.options))]
            for name, each in space.items()
        }
        study.add(params, function(params))
    return study


def regret(trials, function=bowl, space=SPACE, seeds=3, **options):
    """The geometric mean of the best result after some trials."""
    studies = [Study(space, seed=seed, **options) for seed in range(seeds)]
    for study in studies:
        study.optimize(function, trials)
    return math.exp(np.mean([math.log(study.best.value) for study in studies]))


def proposals(study, count, function=bowl):
    study.optimize(function, count)
    return [trial.params for trial in study.trials]


def trust(study):
    return sentences.related_trust(store_of(study).model)


def test_a_related_study_on_another_scale_saves_most_of_the_first_trials():
    like = [earlier(lambda params: 500 + 80 * bowl(params, 0.04))]
    assert regret(4, like=like) < regret(4) / 4 and regret(10, like=like) < regret(10) / 3


def test_a_misleading_or_unrelated_study_costs_little_in_the_end():
    noise = np.random.default_rng(1)
    for function in lambda params: -bowl(params), lambda params: noise.random():
        assert regret(28, like=[earlier(function)]) < 0.003 < regret(8)


def test_the_search_finds_out_how_far_to_trust_each():
    def other(params):
        return math.sin(9 * params["a"]) * math.cos(11 * params["c"])

    like = [earlier(), earlier(other, seed=1), earlier(lambda params: -bowl(params), seed=2)]
    study = Study(SPACE, seed=0, like=like)
    assert all("on trust" in line for line in trust(study))
    study.optimize(bowl, 25)
    alike, unrelated, opposite = trust(study)
    assert "1 agrees with" in alike and "2 agrees little" in unrelated and "3 runs opposite" in opposite


def test_related_results_are_never_best_and_use_no_budget_and_are_no_repeats():
    old = earlier()
    study = Study(SPACE, seed=0, like=[old])
    assert (study.trials, study.best, study.recommended, study.front) == ([], None, None, [])
    study.enqueue(old.best.params)
    study.optimize(lambda params: bowl(params) + 10, 6)
    assert len(study.trials) == 6 and study.best.value >= 10 and not any(trial.replicate for trial in study.trials)
    assert study.predict(old.best.params)["value"].mean == pytest.approx(old.best.value + 10, abs=0.05)


def test_neither_the_name_nor_the_direction_nor_the_unit_of_a_sole_objective_matters():
    score = earlier(lambda params: 4 - 2 * bowl(params), direction="maximize", metric="score")
    found = [proposals(Study(SPACE, seed=0, metric="loss", like=[each]), 1)[0] for each in (earlier(), score)]
    assert found[0] == pytest.approx(found[1], abs=1e-4) and bowl(found[0]) < 0.05


def test_a_study_resumes_exactly_without_the_files(tmp_path):
    old, path = tmp_path / "old.jsonl", tmp_path / "new.jsonl"
    earlier(path=old)
    whole = proposals(Study(SPACE, seed=3, like=[old]), 10)
    proposals(Study(SPACE, seed=3, like=[old], path=path), 2)
    old.unlink()
    proposals(Study.open(path), 6)
    size = path.stat().st_size
    again = Study(SPACE, like=[old], path=path)
    assert path.stat().st_size == size and proposals(again, 10) == whole
    assert '{"event":"needs","features":["related"]}' in path.read_text()
    assert not store_of(Study(SPACE, like=[], path=path)).state.related


def test_ranges_and_options_may_differ_and_parameters_may_come_and_go():
    def loss(params):
        return bowl(params) + (params["solver"] != "adam") + (math.log2(int(params["batch"])) - 6) ** 2 / 9

    theirs = {"A": Real(0, 2), "b": Real(0, 1), "gone": Real(0, 1), "solver": Choice(["sgd", "adam", "old"])}
    theirs["batch"] = Choice(["8", "16", "64", "256"])
    old = earlier(lambda params: loss({name.lower(): params[name] for name in params}), theirs, 150)
    ours = {"a": Real(0, 1), "b": Real(0.5, 1), "new": Real(0, 1), "solver": Choice(["new", "adam", "sgd"])}
    ours["batch"] = Integer(16, 512, log=True)
    firsts = [Study(ours, seed=seed, like=old).ask().params for seed in range(6)]
    assert max(map(loss, firsts)) < 0.2
    assert {params["new"] for params in firsts} == {0.5}  # the related study says nothing of it


def test_values_that_have_no_place_here_are_passed_over():
    values = [0, 0.001, 0.01, 0.1, "auto", None]
    old = earlier(lambda params: abs(values.index(params["rate"]) - 2), {"rate": Choice(values)})
    assert Study({"rate": Real(1e-4, 1, log=True)}, like=[old]).ask().params["rate"] == pytest.approx(0.01, rel=0.9)


def test_failures_elsewhere_are_avoided_from_the_first_trial():
    def loss(params):
        return None if params["a"] > 0.6 else 2 - params["a"] + params["b"]

    space = {"a": Real(0, 1), "b": Real(0, 1)}
    firsts = [Study(space, seed=seed, like=[earlier(loss, space, seed=seed)]).ask().params for seed in range(4)]
    assert all(0.35 < params["a"] <= 0.6 for params in firsts)


def test_it_works_with_conditions_and_descriptors():
    ligands = {f"L{size}": {"size": size} for size in range(30)}
    space = {"metal": Choice(["Pd", "Ni"]), "ligand": Choice(ligands, when="metal == 'Ni'"), "heat": Real(0, 1)}

    def loss(params):
        return (params["heat"] - 0.3) ** 2 + (abs(int(params["ligand"][1:]) - 21) / 9 if params["metal"] == "Ni" else 1)

    half = {name: ligands[name] for name in list(ligands)[::4]}
    like = [earlier(loss, space | {"ligand": Choice(half, when="metal == 'Ni'")})]
    found = proposals(Study(space, seed=0, like=like), 10, loss)
    assert loss(found[0]) < 0.3 and min(map(loss, found)) < 0.05


def test_it_works_with_several_outcomes_and_a_first_batch_is_good_and_varied():
    def measure(params):
        return {"loss": bowl(params), "cost": params["b"], "stable": params["d"] < 0.5, "pH": 10 * params["c"]}

    goals = {"objectives": {"loss": "minimize", "pH": 3}, "require": ["stable", "cost <= 0.9"]}
    study = Study(SPACE, seed=0, like=[earlier(measure, count=100, **goals)], **goals)
    batch = [study.ask() for _ in range(8)]
    points = np.array([list(trial.params.values()) for trial in batch])
    assert np.sort(np.linalg.norm(points - points[:, None], axis=2))[:, 1].min() > 0.05
    assert sum(study.tell(trial, measure(trial.params)).feasible for trial in batch) >= 6  # 45% of settings are
    study.optimize(measure, 14)
    assert min(abs(trial.metrics["pH"] - 3) + trial.metrics["loss"] for trial in study.front) < 0.4


def test_trials_that_were_stopped_early_count_among_the_worse():
    def curve(params):
        yield from (bowl(params) + 1 / step for step in range(1, 21))

    old = Study(SPACE, seed=0)
    old.optimize(curve, 30)
    assert any(trial.state == "stopped" for trial in old.trials)
    study = Study(SPACE, seed=1, like=[old])
    (kept,) = store_of(study).state.related
    assert len(kept.settings) == 30 and min(kept.results["value"]) == old.best.value
    assert bowl(proposals(study, 8, curve)[0]) < 0.05


def test_it_asks_which_outcome_matches_and_remembers(tmp_path):
    goals = {"objectives": {"accuracy": "maximize", "seconds": "minimize"}}
    old = earlier(lambda params: {"accuracy": -bowl(params), "seconds": params["a"]}, **goals)
    path = tmp_path / "s.jsonl"
    with pytest.raises(MatchQuestion, match="has no error, but it has accuracy and seconds"):
        Study(SPACE, metric="error", like=[old], path=path)
    assert not path.exists()
    Study(SPACE, metric="error", like=[old], match={"error": "-accuracy"}, path=path)
    assert bowl(Study(SPACE, like=[old], path=path).ask().params) < 0.05


def test_a_large_study_is_thinned_but_keeps_its_best():
    old = earlier(space={"a": Real(0, 1)}, count=1300)
    (kept,) = store_of(Study(SPACE, like=[old])).state.related
    assert len(kept.settings) == 1000
    assert sorted(kept.results["value"])[:250] == sorted(trial.value for trial in old.trials)[:250]


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: {"like": [earlier(lambda params: params["z"], {"z": Real(0, 1)})]}, "shares no parameter"),
        (lambda: {"like": [earlier(lambda params: len(params["a"]), {"a": Choice(["x", "yy"])})]}, "possible here"),
        (lambda: {"like": [Study(SPACE)]}, "no results"),
        (lambda: {"like": [earlier(lambda params: 1)]}, "two results that differ"),
        (lambda: {"like": [earlier(count=2) for _ in range(21)]}, "up to 20"),
        (lambda: {"like": [7]}, "not 7"),
        (lambda: {"like": ["job.toml"]}, "such as job.botui.jsonl"),
        (lambda: {"like": ["gone.csv"]}, "gone.csv"),
        (lambda: {"like": ["s.jsonl"]}, "itself"),
        (lambda: {"match": {"a": "b"}}, "give those with --like"),
        (lambda: {"like": [earlier()], "match": {"e": "a"}}, "no parameter or outcome 'e'"),
        (lambda: {"like": [earlier()], "match": {"a": "typo"}}, "has 'typo'"),
        (lambda: {"like": [earlier()], "match": "a=b"}, "as a dict"),
    ],
)
def test_what_cannot_be_used_is_refused_and_nothing_is_written(make, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BotuiError, match=said):
        Study(SPACE, path="s.jsonl", **make())
    assert not Path("s.jsonl").exists()


def test_an_old_winner_that_the_user_has_queued_is_not_tried_again():
    space = {"a": Real(1e-3, 3, log=True), "b": Real(0.1, 0.9)}
    for seed in range(5):
        old = earlier(space=space, count=20, seed=seed)
        study = Study(space, like=[old])
        study.enqueue(old.best.params)
        assert study.ask().params != pytest.approx(study.ask().params, rel=1e-4)
