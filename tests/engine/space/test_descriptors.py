"""Options with descriptors: their distances against oracles, and what a user sees of them."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import PCA

from botui import Choice, Real, Study
from botui.engine.space.descriptors import MAX_COMPONENTS, DescribedColumn
from botui.engine.space.distances import OPTION_GAP
from tests.benchmarks.ligands import described, mixed, slope
from tests.stores import store_of

pytestmark = pytest.mark.filterwarnings("error")


def distances(choice):
    options = np.arange(choice.size)[:, None]
    return DescribedColumn.of(0, choice).overall_distance(options, options) / OPTION_GAP


def test_the_overall_distance_is_that_of_principal_components():
    choice = described(mixed(np.random.default_rng(0), 300, 60, slope)[0])
    points = PCA(MAX_COMPONENTS, svd_solver="full").fit_transform(DescribedColumn.of(0, choice).table[:-1])
    expected = squareform(pdist(points, "sqeuclidean"))
    assert np.abs(distances(choice) - expected / expected.mean()).mean() < 0.01


def test_units_do_not_matter_and_one_absurd_number_hardly_does():
    table = np.random.default_rng(0).standard_normal((41, 3))
    plain = distances(described(table))
    np.testing.assert_allclose(distances(described(table * [1e-20, -3, 1e20] + [0, 1e3, 0])), plain, atol=1e-3)
    table[0, 0] = -1e38
    assert np.corrcoef(distances(described(table))[1:, 1:].ravel(), plain[1:, 1:].ravel())[0, 1] > 0.9


def test_an_option_without_numbers_is_unlike_every_other():
    squared = distances(described(np.array([[0], [1], [2], [10], [np.nan], [np.nan]])))
    assert squared[0, 1] < 0.1 and squared[4, :4].min() >= 0.5 and squared[4, 5] == pytest.approx(1)
    assert np.linalg.eigvalsh(np.exp(-squared)).min() > 0


def measured(table, yields, rows, **others):
    study, rng = Study({"ligand": described(table), **others}, "maximize", seed=0), np.random.default_rng(0)
    for row in range(rows):
        study.add({"ligand": f"L{row}"} | {name: rng.random() for name in others}, yields[row])
    return study


def test_options_that_were_never_tried_are_predicted_and_the_model_is_trusted():
    table, yields = mixed(np.random.default_rng(0), 300, 40, slope, hidden=4)
    study = measured(table, yields, 60, idle=Real(0, 1))
    estimates = [study.predict({"ligand": f"L{row}", "idle": 0.5})["value"] for row in range(60, 160)]
    means, lows, highs = np.array([(each.mean, each.low, each.high) for each in estimates]).T
    assert np.corrcoef(means, yields[60:160])[0, 1] > 0.9
    assert np.mean((lows <= yields[60:160]) & (yields[60:160] <= highs)) > 0.85
    model = store_of(study).model.of("value")
    assert model.validation.has_trend and model.effects["ligand"].low > 0.5 > model.effects["idle"].high


@pytest.mark.parametrize("seed", range(3))
def test_descriptors_that_are_noise_earn_no_trust(seed):
    rng = np.random.default_rng(seed)
    study = measured(rng.standard_normal((30, 1_000)), rng.standard_normal(30), 25)
    assert store_of(study).model.of("value").validation.grade == "poor"


def test_the_first_trials_come_from_every_family():
    families = np.repeat(np.arange(5), [60, 10, 10, 10, 10])
    table = np.eye(5)[families] + np.random.default_rng(0).normal(0, 0.05, (100, 5))
    for seed in range(3):
        study = Study({"ligand": described(table)}, seed=seed)
        assert len({families[int(study.ask().params["ligand"][1:])] for _ in range(5)}) == 5


def test_conditions_failures_limits_queues_and_several_outcomes():
    ligand = Choice({row: {"angle": 100 + row} for row in range(30)}, when="metal == 'Pd'")
    space = {"metal": Choice(["Pd", "Cu"]), "ligand": ligand, "heat": Real(0, 1)}
    study = Study(space, objectives={"yield": "maximize", "cost": "minimize"}, where=["ligand != 20"], seed=0)

    def react(params):
        outcomes = {"yield": -abs(params.get("ligand", 0) - 20) + params["heat"], "cost": params["heat"]}
        return None if params.get("ligand") == 0 else outcomes

    study.enqueue({"metal": "Pd", "ligand": 0})
    study.optimize(react, 14)
    assert {trial.params["ligand"] for trial in study.front if trial.metrics["yield"] > -2} & {19, 21}
    assert all(trial.params.get("ligand") != 20 for trial in study.trials)
    study.enqueue({"metal": "Pd", "ligand": 17})
    assert study.ask().params["ligand"] == 17


def test_a_resumed_study_proposes_the_same(tmp_path):
    table, yields = mixed(np.random.default_rng(0), 50, 10, slope)
    space, studies = {"ligand": described(table), "heat": Real(0, 1)}, []
    for path, stops in (None, [10]), (tmp_path / "s", [7, 10]):
        for trials in stops:
            study = Study(space, seed=0, path=path)
            study.optimize(lambda params: yields[int(params["ligand"][1:])] * params["heat"], trials)
        studies.append([trial.params for trial in study.trials])
    assert studies[0] == studies[1]
