"""Going from view to view: each fits a small screen, none holds up another, and nothing piles up."""

import gc
from collections import Counter

import pytest
from textual.strip import Strip
from textual.widget import Widget

from botui import Real, Study
from tests.ui.driving import using
from tests.ui.studies import LUCKY, STEADY, replicated_study


async def test_the_map_gives_each_name_a_line_and_the_form_completes_one(screening):
    async with using(screening, (80, 24)) as user:
        await user.press("v", "v")
        await user.sees("↑ 10 of 300 ‹ ligand ›", f"{screening.best.params['ligand']}┤")
        await user.press("V")
        await user.sees("along ‹ ligand ›")
        await user.press("n")
        await user.sees("one of 300")
        await user.press(*"l29")
        await user.sees("l290")
        await user.press("right")
        await user.sees("L290")


async def test_the_verdict_and_the_outlook_are_whole_at_80_by_24():
    async with using(replicated_study(LUCKY, STEADY), size=(80, 24)) as user:
        for view in "Progress", "Importance", "Fit":
            await user.click(view)
            await user.sees(user.frame.view.remark.text)


async def test_a_slow_view_says_that_it_is_coming_and_does_not_hold_up_the_next(slow_importance):
    async with using(replicated_study(LUCKY, STEADY)) as user:
        await user.click("Progress")
        user.type_at_once("v")
        await user.sees("Working it out")
        await user.press("v")
        await user.sees("predicted from the others")
        slow_importance.gate.set()
        await user.click("Importance")
        await user.sees("How much each")


@pytest.fixture
def young_heap():
    """What other tests have left is neither collected nor counted, which would take seconds."""
    gc.freeze()
    yield
    gc.unfreeze()


async def test_help_dialogs_and_views_leave_nothing_behind(tmp_path, young_heap):
    def census():
        gc.collect()
        return Counter(kind for each in gc.get_objects() for kind in (Widget, Strip) if isinstance(each, kind))

    async def tour():
        for key in "question_mark", "n", "u":
            await user.press(key)
            await user.until(lambda: user.app.screen is not user.app.main)
            await user.press("escape")
        await user.press("v", "V")

    study = Study({"a": Real(0, 1)}, path=tmp_path / "s")
    study.tell(study.ask(), 1)
    async with using(study, (80, 24)) as user:
        await tour()
        before = census()
        await tour()
        left = census() - before
        assert left[Widget] < 20 and left[Strip] < 100
