"""A choice with hundreds of options, few of which have been tried."""

import numpy as np
import pytest

from botui import Choice, Real, Study
from botui.core.space.settings import as_columns
from botui.ui import sidebar
from botui.ui.draw.text import Glyphs, length
from tests.stores import store_of
from tests.ui.driving import using
from tests.ui.test_views import frame_of, text_of

TRIED = range(5, 300, 20)


@pytest.fixture(scope="module")
def screening(tmp_path_factory):
    """The best ligands lie around L230, far from the first by name."""
    ligands = Choice({f"L{index:03}": {"angle": index} for index in range(300)})
    study = Study({"ligand": ligands, "t": Real(0, 1)}, "maximize", seed=0, path=tmp_path_factory.mktemp("lab") / "s")
    for index in TRIED:
        study.add({"ligand": f"L{index:03}", "t": index % 7 / 7}, 90 - (index - 230) ** 2 / 800 - index % 7)
    return study


def test_the_model_names_the_best_tried_and_the_most_promising(screening):
    frame = frame_of(screening)
    (panel,) = frame.view.panels
    rows = panel.draw(52, 20, Glyphs())
    names = [word for word in text_of(frame, 52, 20).split() if word.startswith("L")]
    assert len(names) == 17 and "17 of 300" in text_of(frame, 52, 20) and {length(row) for row in rows} == {52}
    best = sorted(screening.trials, key=lambda trial: -trial.value)[:5]
    held, untried = frame.scene.upcoming.params, [f"L{index:03}" for index in range(300) if index not in TRIED]
    scores = store_of(screening).model.acquisition(
        as_columns(store_of(screening).state.space, [held | {"ligand": n} for n in untried])
    )
    promising = [untried[row] for row in np.argsort(-scores, kind="stable")[: min(5, len(set(scores)))]]
    assert {held["ligand"], *promising, *(trial.params["ligand"] for trial in best)} <= set(names)
    means = [screening.predict(held | {"ligand": name})["value"].mean for name in names]
    assert np.all(np.diff(means) < 1e-9)


def test_the_map_and_the_importances_have_a_shortlist(screening):
    chart = frame_of(screening, view="Map", across=1, up=0).view.panels[0].figure
    assert len(chart.y.names) == 10 and screening.best.params["ligand"] in chart.y.names
    ranks = frame_of(screening, view="Importance").view.panels[0].figure.ranks
    ligand = next(rank for rank in ranks if rank.name == "ligand")
    assert set(ligand.chart.x.names) == set(chart.y.names) and "the chart has 10 of 300" in ligand.remarks


async def test_the_map_gives_each_name_a_line_and_the_form_completes_one(screening):
    async with using(screening, (80, 24)) as user:
        await user.press("v")
        await user.sees("↑ 10 of 300 ‹ ligand ›", f"{screening.best.params['ligand']}┤")
        await user.press("V")
        await user.sees("along ‹ ligand ›")
        await user.press("n")
        await user.sees("one of 300")
        await user.press(*"l29")
        await user.sees("l290")
        await user.press("right")
        await user.sees("L290")


def test_the_sidebar_keeps_the_next_trial_in_view_and_long_names_whole():
    name = "tris(o-tolyl)phosphine"
    study = Study({"ligand": Choice([name]), **{f"p{index}": Real(0, 1) for index in range(20)}}, seed=0)
    study.tell(study.ask(), 1)
    text = "\n".join("".join(span.text for span in row) for row in sidebar.draw(frame_of(study).sections, [], 20))
    assert "Next" in text and text.count(name) == 2 and text.count("…") == 2
