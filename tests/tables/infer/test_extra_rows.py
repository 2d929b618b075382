"""Units, totals and footnotes are left out, and experiments that look like them are not."""

import numpy as np
import pytest

from botui.tables.campaign import describe_campaign
from tests.tables.samples import BODY, HEADER, trials_of


def test_rows_left_out_are_named_as_the_spreadsheet_numbers_them(understand):
    said = describe_campaign(understand(f"Title\n\n{HEADER}\n,°C,mol%,rpm,%\n{BODY}THF,20,,,\nTHF,5,1,9,\n"))
    assert "Left out row 4: units or a second header." in said
    assert "Left out row 9: no result, and 'loading' or 'speed' is empty." in said


@pytest.mark.parametrize("last", ["mean,3,9", "mean,7,4.7", "total,3,9", "best,4,6"])
def test_mean_can_be_an_option(understand, last):
    assert len(trials_of(understand(f"pool,x,yield\nmax,1,3\nmin,2,5\nmax,4,6\n{last}\n"))) == 4


@pytest.mark.parametrize(
    "content",
    [
        "a,b,yield\n1,10,20\n3,10,40\n1,30,35\n3,30,65\n2,20,40\n",
        "a,b,yield\n1,10,20\n3,10,40\n1,30,35\n3,30,65\n3,30,65\n",
        "a,b,c,yield\n0,0,0,0\n1,0,0,12\n0,1,0,20\n0,0,1,7\n1,1,1,39\n",
        "additive,a,b,yield\nno,0,0,0\nN,4,0,5\nN,6,0,21\nP,0,5,14\nall,10,5,40\n",
        "imputer,yield\nknn,0.84\niterative,0.85\nconstant,0.81\nzero,0.7\nmedian,0.8\n",
        "ligand,yield\nA,0\nB,3\nC,5\nD,0\nE,8\n",
        "notes,ligand,yield\n,A,1\n,B,3\n,C,5\n,A,4\nbest so far,C,5\n",
    ],
)
def test_experiments_that_look_like_statistics_are_kept(understand, content):
    assert len(understand(content).store.state.done) == 5


def test_an_option_that_is_listed_is_no_statistic(understand):
    content = "linkage,yield\nward,0.61\ncomplete,0.55\nsingle,0.31\naverage,0.49\n"
    assert len(trials_of(understand(content))) == 3
    assert len(trials_of(understand(content, specs=["linkage=ward,complete,single,average"]))) == 4


def test_no_experiment_of_a_random_table_passes_for_a_statistic(understand):
    rng = np.random.default_rng(0)
    for count in [4, 6, 12, 40] * 25:
        rows = zip(rng.choice([30, 60, 90], count), rng.integers(1, 6, count), rng.integers(0, 30, count), strict=True)
        content = "t,n,yield\n" + "".join(f"{t},{n},{y}\n" for t, n, y in rows)
        assert len(trials_of(understand(content, inputs=["t,n"]))) == count


def test_a_sole_inputs_option_in_progress_is_no_line_of_text(understand):
    trials = trials_of(understand("entry,ligand,yield\n1,PPh3,10\n2,XPhos,30\n,SPhos,\n"))
    assert (trials[-1].params, trials[-1].state) == ({"ligand": "SPhos"}, "pending")
