"""The review of a table's columns: each is shown, a key changes it, and the answers are remembered."""

from pathlib import Path

import pytest

from botui.tables.settings import save_settings
from botui.ui.review import ReviewApp
from botui.ui.screens.new.columns import ReviewTable

TABLES = Path(__file__).parents[1] / "fixtures" / "tables"


def shown(app):
    table = app.query_one(ReviewTable)
    return [[cell.plain for cell in table.get_row_at(row)] for row in range(table.row_count)]


def note(app):
    return str(app.query_one("#note").content)


@pytest.fixture
def review(interpretation):
    return lambda name, goal: ReviewApp(interpretation((TABLES / f"{name}.csv").read_text(), maximize=[goal]), 5)


def next_round(app, suggest):
    accepted = app.return_value
    save_settings(accepted.table.path, accepted.settings, accepted.saved_settings)
    return suggest(None)


async def test_every_column_has_its_role_range_and_values_and_a_key_changes_it(review, suggest):
    app = review("slump", "strength")
    async with app.run_test(size=(80, 24)) as pilot:
        assert [row[1] for row in shown(app)] == ["set"] * 4 + ["result"]
        assert shown(app)[0][2].endswith("in steps of 1") and shown(app)[0][3].startswith("320, 326, 363")
        await pilot.press("r", "ctrl+u", *"9..1", "enter")
        assert "reversed" in note(app)
        await pilot.press("ctrl+u", *"200..450:step=10", "enter", "down", "down", "down", "m", "enter")
    rows, said = next_round(app, suggest)
    assert list(rows[0])[:4] == ["cement", "water", "SP", "predicted strength"] and "200 to 450 in steps of 10" in said


@pytest.mark.parametrize(("keys", "is_filled"), [(["f", "enter"], True), (["s"], False)])
async def test_a_question_must_be_answered(review, suggest, keys, is_filled):
    app = review("binder", "strength")
    async with app.run_test() as pilot:
        assert shown(app)[0][1] == "?" and shown(app)[5][1:3] == ["derived", "= binder * w/b"]
        await pilot.press("down", "enter")
        assert app.is_running and "except in rows 5, 10, 15" in note(app)
        await pilot.press(*keys, "enter")
    rows, said = next_round(app, suggest)
    assert rows and ("binder (= cement + fly ash + slag)" in said) == is_filled


async def test_a_proposed_limit_can_be_declined(review, suggest):
    app = review("volume", "strength")
    async with app.run_test() as pilot:
        assert shown(app)[-1][1:3] == ["limit", "2253 <= cement + slag + water + gravel + sand <= 2370"]
        await pilot.press(*["down"] * 6, "r", "ctrl+u", "enter", "enter")
    rows, said = next_round(app, suggest)
    assert rows and "2370" not in said


async def test_names_stay_text_and_nothing_set_is_not_accepted(interpretation):
    app = ReviewApp(interpretation("[/b] T [°C],yield\n1,2\n3,7\n"), 5)
    async with app.run_test() as pilot:
        await pilot.press("space", "enter")
        assert app.is_running and shown(app)[0][:2] == ["[/b] T [°C]", "measured"]
        await pilot.press("escape")
    assert app.return_value is None
