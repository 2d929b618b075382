"""Inputs that add to one total, or nearly so, keep to it."""

import numpy as np
import pytest

from botui.tables.campaign import describe_campaign
from tests.tables.samples import sheet


@pytest.mark.parametrize(("total", "places", "others"), [(100, 0, 1), (100, 2, 1), (1, 2, 1), (100, 1, 16)])
def test_shares_that_add_to_about_1_or_100_keep_to_that_total(understand, total, places, others):
    rng = np.random.default_rng(0)
    shares = (rng.dirichlet([1, 1, 1], 40) * total).round(places)
    shares[5, 0] += total / 2
    rest = {f"t{i}": rng.integers(20, 90, 40) for i in range(others)}
    campaign = understand(sheet(a=shares[:, 0], **rest, b=shares[:, 1], **{"c (%)": shares[:, 2]}))
    assert campaign.store.state.definition.where == (f"a + b + `c (%)` == {total}",)
    assert f"Check row 7: the total is not {total}." in describe_campaign(campaign)
    params = campaign.store.ask().params
    assert params["a"] + params["b"] + params["c (%)"] == pytest.approx(total)


@pytest.mark.parametrize("whole", [1, 100])
def test_shares_with_a_remainder_keep_to_the_sums_that_they_had(understand, whole):
    rng = np.random.default_rng(0)
    percentages = (rng.dirichlet([2, 2, 2], 12) * rng.uniform(92, 99, (12, 1))).round()
    shares, sums = percentages * whole / 100, percentages.sum(axis=1) * whole / 100
    content = sheet(a=shares[:, 0], b=shares[:, 1], c=shares[:, 2])
    store = understand(content).store
    assert all(sums.min() - 1e-9 <= sum(store.ask().params.values()) <= sums.max() + 1e-9 for _ in range(5))
    stray = understand(content + f"{0.4 * whole},{0.3 * whole},{0.18 * whole},5\n")
    assert stray.store.state.definition.where == store.state.definition.where
    assert "Check row 14: the total is unlike the others." in describe_campaign(stray)
    assert understand(content, where=["0.5 <= a + b + c"]).store.state.definition.where == ("0.5 <= a + b + c",)


def test_other_totals_must_be_exact_and_a_constraint_overrules(understand):
    content = sheet(a=[1, 2.5, 4, 7, 9], b=[9, 7.5, 6, 3, 1])
    assert understand(content).store.state.definition.where == ("a + b == 10",)
    assert understand(content, where=["B + A <= 12"]).store.state.definition.where == ("b + a <= 12",)


@pytest.mark.parametrize(
    ("columns", "limits"),
    [
        ({"a": [60, 70, 60, 70], "b": [40, 30, 40, 30]}, ("a + b == 100",)),
        ({"a": [60, 70, 80, 50], "b": [35, 25, 15, 45], "c": [5] * 4}, ("a + b == 95",)),
        ({"a": [30, 50, 25, 10, 60, 20], "b": [70, 50, 75, 90, 50, 80]}, ("a + b == 100",)),
        ({"a": [95, 98, 90, 92], "b": [5, 1, 10, 8]}, ()),
        ({"temp": [60, 70, 80], "water": [40, 30, 20]}, ()),
    ],
)
def test_a_few_rows_show_a_mixture_only_if_they_fit_closely(understand, columns, limits):
    assert understand(sheet(**columns)).store.state.definition.where == limits


def test_unrelated_columns_are_no_mixture(understand):
    rng = np.random.default_rng(0)
    for rows in [4, 6, 10, 30] * 10:
        content = sheet(**{f"x{i}": rng.integers(5, 60, rows) for i in range(5)})
        assert understand(content).store.state.definition.where == ()


def test_a_total_that_is_nearly_the_same_is_a_constraint(suggest):
    rows, said = suggest("volume", "--maximize", "strength")
    assert "Limit: 2253 <= cement + slag + water + gravel + sand <= 2370" in said and "--where" in said
    assert all(2253 <= sum(map(float, list(row.values())[:5])) <= 2370 for row in rows)


def test_a_total_gives_way_to_ranges_that_leave_it_behind(suggest):
    ranges = "-p", "cement=400..600", "-p", "gravel=1000..1200", "-p", "sand=900..1100"
    assert suggest("volume", "--maximize", "strength", "-n", 1, *ranges)[0]
