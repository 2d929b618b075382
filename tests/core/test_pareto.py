"""Fronts and hypervolume, against moocore."""

import moocore
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from botui.core.pareto import hypervolumes, nondominated, reference_point

with_ties = arrays(float, st.tuples(st.integers(1, 25), st.integers(2, 6)), elements=st.integers(-3, 3).map(float))


def on_a_sphere(count, objectives):
    points = np.abs(np.random.default_rng(0).standard_normal((count, objectives)))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


@given(with_ties)
def test_the_front_matches_moocore(losses):
    assert nondominated(losses).tolist() == moocore.is_nondominated(losses, keep_weakly=True).tolist()


@given(with_ties)
def test_the_hypervolume_after_each_point_matches_moocore(losses):
    reference = np.full(losses.shape[1], 2.5)
    volumes, exact = hypervolumes(losses, reference)
    expected = [moocore.hypervolume(losses[: count + 1], ref=reference) for count in range(len(losses))]
    assert exact and volumes == pytest.approx(expected)


def test_the_hypervolume_of_a_staircase():
    assert hypervolumes(np.array([[1.0, 3], [2, 2], [3, 1]]), np.array([4.0, 4]))[0].tolist() == [3, 5, 6]


def test_a_large_front_in_six_objectives_is_estimated_and_never_falls():
    scales = 10.0 ** np.arange(-3, 3)
    losses, reference = on_a_sphere(200, 6) * scales, 1.1 * scales
    volumes, exact = hypervolumes(losses, reference)
    assert not exact and np.all(np.diff(volumes) >= 0)
    assert volumes[-1] == pytest.approx(moocore.hypervolume(losses, ref=reference), rel=0.02)


def test_one_terrible_extreme_does_not_set_the_reference():
    front = np.vstack([on_a_sphere(20, 2), [-0.001, 1e9]])
    assert np.all(reference_point(front, list(front.T)) < 3)


@pytest.mark.parametrize("front", [[[1.0, 2]], [[0.0, 0]], [[1.0, 5], [2, 5]]])
def test_the_reference_lies_beyond_a_front_without_extent(front):
    assert np.all(reference_point(np.array(front), list(np.transpose(front))) > np.max(front, axis=0))
