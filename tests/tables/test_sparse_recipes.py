"""Tables whose rows each use a few ingredients, and limits that only their rows show to be possible."""

import numpy as np
import pytest

from tests.tables.samples import sheet

ADDITIVES = "ABCDEFGHJK"
SIGNS = " + ".join(f"sign({name})" for name in ADDITIVES)


@pytest.mark.parametrize(
    ("limit", "allowed"),
    [(f"count({', '.join(ADDITIVES)}) <= 3", {1, 2, 3}), (f"{SIGNS} <= 3", {1, 2, 3}), (f"{SIGNS} == 3", {3})],
)
def test_suggestions_keep_to_three_additives_in_later_rounds_too(suggest, limit, allowed):
    first, _ = suggest("additives", "--maximize", "stability", "--where", limit, "-n", "4")
    second, _ = suggest(None, "-n", "2")
    assert len(first + second) == 6
    assert {sum(float(row[name]) != 0 for name in ADDITIVES) for row in first + second} <= allowed


def test_an_inferred_total_takes_in_an_ingredient_that_no_row_has_used(understand):
    rng = np.random.default_rng(0)
    shares = rng.permuted(np.hstack([rng.multinomial(100, [1 / 3] * 3, 80), np.zeros((80, 27))]), axis=1)
    columns = {f"x{index}": column for index, column in enumerate(shares.T)} | {"new": np.zeros(80)}
    where = [f"count({', '.join(columns)}) <= 3", "new >= 5"]
    store = understand(sheet(**columns), where=where, specs=["new=0..50"]).store
    for amounts in (list(store.ask().params.values()) for _ in range(3)):
        assert (np.count_nonzero(amounts) <= 3, sum(amounts), amounts[-1] >= 5) == (True, pytest.approx(100), True)


def test_an_exact_count_leaves_each_ingredient_its_own_steps(understand):
    content = sheet(grams=[0, 10, 25, 0, 40, 0], drops=[0.15, 0, 0, 0.42, 0, 0.31])
    assert (
        understand(content, where=["count(grams, drops) == 1"]).store.state.space
        == understand(content).store.state.space
    )


def test_inferred_steps_do_not_pass_over_the_only_row_that_obeys(understand):
    content = sheet(a=[*range(0, 60, 3), 20.25], b=np.arange(21) ** 2 % 17)
    assert 20.2 < understand(content, where=["20.2 < a < 20.3"]).store.ask().params["a"] < 20.3
