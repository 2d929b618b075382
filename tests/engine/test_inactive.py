"""Finding parameters that have no effect."""

import numpy as np
import pytest

from botui import Choice, Integer, Real, Study

pytestmark = pytest.mark.filterwarnings("error")


def machine(kernel, c, gamma, degree):
    """Like an SVM's error. Only one kernel has a degree, and another has no gamma."""
    fit = (c - 0.7) ** 2 + (0.2 if kernel == "linear" else (gamma - 0.3) ** 2)
    return fit + {"linear": 0, "rbf": 0.05, "poly": 0.1 * degree}[kernel]


def test_equal_results_show_that_a_parameter_is_inactive_with_one_option():
    space = {"kernel": Choice(["linear", "rbf", "poly"]), "c": Real(0, 1), "gamma": Real(0, 1), "degree": Integer(2, 5)}
    study, rng = Study(space, seed=0), np.random.default_rng(0)
    for kernel in ["linear", "rbf", "poly"] * 5:
        params = {"kernel": kernel, "c": rng.random(), "gamma": rng.random(), "degree": int(rng.integers(2, 6))}
        study.add(params, machine(**params))
    for kernel, degree in ("rbf", 2), ("rbf", 5), ("poly", 2), ("poly", 5):
        params = {"kernel": kernel, "c": 0.6, "gamma": 0.4, "degree": degree}
        study.add(params, machine(**params))

    def along_degree(kernel):
        return {study.predict({"kernel": kernel, "c": 0.8, "gamma": 0.2, "degree": n})["value"] for n in range(2, 6)}

    assert (len(along_degree("rbf")), len(along_degree("poly"))) == (1, 4)


def test_a_tie_by_symmetry_makes_no_parameter_inactive():
    study = Study({"x": Integer(0, 40)}, seed=0)
    for x in range(0, 41, 4):
        study.add({"x": x}, 1e3 if x == 20 else (x - 36) ** 2)
    low, high = (study.predict({"x": x})["value"].mean for x in (36, 0))
    assert low < high / 10
