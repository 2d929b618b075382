"""The Next view, and a table's batch in the other views and in the printout."""

import csv
import io
import re
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from botui.core.space.settings import as_columns
from botui.request.tables import open_table
from botui.tables import suggest
from botui.ui.app import Botui
from botui.ui.draw.experiment_table import ExperimentTable
from botui.ui.draw.layers import Band, Line, Marks
from botui.ui.draw.text import Glyphs, row_width
from botui.ui.frames.frame import FrameBuilder, Session
from botui.ui.screens.study import StudyScreen
from botui.ui.views.shared.batch import Batch
from botui.ui.views.shared.scene import ViewState
from tests.ui.driving import User
from tests.ui.looking import acquisition_layer, layer, lines_of, text_of

CAS = {"THF": "109-99-9", "[/b]DMF": "68-12-2"}
ASKED = "--maximize", "yield", "--inputs", "temp,solvent,CAS"


@pytest.fixture
def table(tmp_path, monkeypatch):
    """The name of a table of ten reactions, in the current folder."""
    monkeypatch.chdir(tmp_path)
    rows = [
        f"{temp},{solvent},{CAS[solvent]},{80 - (temp - 71) ** 2 / 40 - 9 * (solvent == 'THF'):.1f},{temp / 9:.1f}\n"
        for temp, solvent in zip([31, 38, 44, 52, 57, 63, 82, 88, 93, 99], [*CAS] * 5, strict=True)
    ]
    Path("t.csv").write_text("temp,solvent,CAS,yield,cost\n" + "".join(rows))
    return "t.csv"


def batch_of(table, count, **options):
    """The table's next batch, not yet proposed, with these further options of `botui open`."""
    return Batch(
        open_table(table, print, count=count, maximize=["yield"], inputs=["temp,solvent,CAS"], **options), count
    )


@pytest.mark.parametrize("more", [(), ("-n", 3, "--seed", 4), ("-n", 2, "-p", "temp=31,99", "--where", "temp > 50")])
def test_the_printout_has_the_batch_of_suggest(call, table, more):
    printed = call("open", table, *ASKED, *more)
    assert not Path(f"{table}.botui.toml").exists()
    suggested = call("suggest", table, *ASKED, *more)
    header, *rows = csv.reader(io.StringIO(suggested.stdout))
    listed = [re.split(r"\s{2,}", line.strip()) for line in printed.stdout.splitlines()[-len(rows) - 1 :]]
    assert rows and listed == [header, *([str(number), *row] for number, row in enumerate(rows, 1))]
    assert set(printed.stderr.splitlines()) <= set(suggested.stderr.splitlines())


def test_with_nothing_left_the_screen_says_so(call, table):
    assert "Nothing is left" in call("open", table, *ASKED, "-p", "temp=31,44", "-p", "solvent=THF").stderr
    batch = batch_of(table, 2, specs=["temp=31,44", "solvent=THF"])
    frame = FrameBuilder().build(0, Session(table, batch.store_copy(), batch=batch.proposed), ViewState("Next"))
    assert "Nothing is left to suggest" in text_of(frame) and frame.view.remark.heading == "Done"


def test_a_study_has_no_batch(call):
    call("new", "s", "-p", "x=0..1", "--maximize", "y")
    assert "is a study" in call("open", "s", "-n", 3).stderr


async def test_the_first_picture_comes_before_the_batch_and_any_experiment_can_be_picked(table, monkeypatch):
    gate, advise = threading.Event(), suggest.suggest_batch
    monkeypatch.setattr(suggest, "suggest_batch", lambda *given: gate.wait(60) and advise(*given))
    batch = batch_of(table, 5)
    async with Botui(partial(StudyScreen, Session(table, batch.store_copy(), batch=batch))).run_test(
        size=(80, 24)
    ) as pilot:
        user = User(pilot)
        await user.sees("Working it out", "Model (others held at best")
        gate.set()
        await user.sees("(others held at next 1", "◇ batch")
        assert all(" ".join(row) in user.text for row in batch.proposed.advice.display_rows[1:])
        await user.press("down", "right")
        await user.sees("3 ◂", "(others held at next 3", "Why experiment 3")
        await user.click("│ 2  ", right=2)
        await user.sees("(others held at next 2")
        await user.press("v", "v", "5", "space", "r")
        await user.sees("Next 5 of 5", f"temp {batch.proposed.advice.display_rows[5][0]}")
    assert len(user.study.trials) == 10


def test_each_experiment_is_marked_and_sits_on_the_peak_of_its_own_slice(table):
    batch = batch_of(table, 3)
    session, builder = Session(table, batch.store_copy(), batch=batch.proposed), FrameBuilder()
    for picked, params in enumerate(batch.proposed.advice.settings):
        frame = builder.build(0, session, ViewState("Model", picked=picked))
        mean, marks = layer(frame, Line, "mean"), layer(frame, Marks, "batch")
        assert marks.x[picked] == params["temp"]
        assert marks.y[picked] == pytest.approx(mean.y[mean.x == params["temp"]][0])
        assert marks.y[picked] == pytest.approx(float(batch.proposed.advice.display_rows[picked + 1][3]), abs=0.1)
        scores = acquisition_layer(frame, Band)
        proposer = batch_of(table, 3).campaign.store  # as the search stood, with the earlier ones pending
        for _ in range(picked):
            proposer.ask()
        own = proposer.model.acquisition(as_columns(proposer.state.space, [params]))
        assert scores.high[scores.x == params["temp"]] == pytest.approx(own, rel=1e-3)


def test_every_view_of_a_table_draws_before_and_after_its_batch(table):
    batch = batch_of(table, 3, minimize=["cost"])
    study, builder = batch.store_copy(), FrameBuilder()
    for each in batch, batch.proposed:
        session = Session(table, study, batch=each)
        for view in session.views:
            text = text_of(builder.build(0, session, ViewState(view)))
            is_marked = bool(each.advice) and view in ("Next", "Front", "Model", "Map")
            assert ("◇ batch" in text) == is_marked and "nothing new" not in text
    assert "◇" not in text_of(builder.build(0, session, ViewState("Model", before_trial=5)))


@pytest.mark.parametrize(("count", "columns", "size"), [(5, 3, 4), (5, 12, 9), (5, 30, 25), (40, 3, 4), (23, 9, 14)])
def test_every_cell_of_any_batch_can_be_reached_whole(count, columns, size):
    """Each experiment has a letter of its own, so that its cells can be counted however they wrap."""
    letters = [chr(0x430 + index) for index in range(count)]
    cards = partial(
        ExperimentTable, tuple(f"column {index}" for index in range(columns)), [(c * size,) * columns for c in letters]
    )
    printed = "".join(lines_of(cards().draw_all(76)))
    assert [printed.count(letter) for letter in letters] == [size * columns] * count
    for picked in 0, count // 2, count - 1:
        pages = [cards(picked, scroll).draw(76, 18, Glyphs()) for scroll in range(columns)]
        assert max(map(len, pages)) <= 18 and max(row_width(row) for page in pages for row in page) <= 76
        assert all(f"{picked + 1} ◂" in "".join(lines_of(page)) for page in pages)
        assert np.all([f"column {index}" in " ".join(lines_of(pages[index])) for index in range(columns)])
