"""Repeats, replicates, and the setting that the screen leads with."""

import pytest

from botui import Real, Study
from botui.core.events import Asked
from botui.report import sentences
from botui.ui import sidebar
from botui.ui.draw.layers import Marks
from tests.stores import store_of
from tests.ui.driving import using
from tests.ui.test_views import frame_of, layer, text_of

LUCKY, STEADY = (95, 50, 53), (80, 82, 81)


def study_of(first, second):
    study = Study({"x": Real(0, 1)}, "maximize", metric="yield", seed=0)
    for x, result in (0, 40), (0.1, 52), (0.5, 72), (0.6, 77), (0.9, 70), (1, 61):
        study.add({"x": x}, result)
    for results in zip(first, second, strict=True):
        for x, result in zip((0.2, 0.7), results, strict=True):
            study.add({"x": x}, result)
    return study


def side(frame):
    return " ".join("".join(span.text for row in sidebar.draw(frame.sections, [], 20) for span in row).split())


def test_replicates_stand_together_with_their_count_and_spread():
    frame = frame_of(study_of(LUCKY, STEADY), view="Trials", sorted_by=1)
    assert frame.view.order[:4] == [7, 9, 11, 3]  # by their mean, the lucky 95 comes later
    text = text_of(frame, 52, 16)
    assert all(each in text for each in ("3 × 81 ± 1", "3 × 66 ± 25", "9 = 7", "Trials 7, 9, 11: 3 results"))


def test_the_replicates_column_gives_way_to_the_first_parameter():
    study = Study({"learning_rate": Real(0, 1)}, metric="validation_loss")
    for result in 0.123456, 0.234567:
        study.add({"learning_rate": 0.5}, result)
    narrow, wide = (text_of(frame_of(study, view="Trials"), width).splitlines()[1] for width in (52, 90))
    assert "learning_rate" in narrow and "mean" not in narrow and "learning_rate" in wide and "mean" in wide


def test_with_noise_the_sidebar_leads_with_the_models_pick_and_its_band():
    frame = frame_of(study_of(LUCKY, STEADY))
    lead = frame.scene.answer.assessment
    _, result, (band, _) = sentences.lead(frame.state.objective, lead)
    assert lead.trial is not frame.state.best and lead.estimate
    assert all(each in side(frame) for each in (f"Recommended · trial {lead.trial.id}", result, band))
    assert "95" not in result and layer(frame, Marks, "recommended").x == pytest.approx([lead.trial.params["x"]])


def test_with_exact_results_it_is_the_best_with_no_hedge():
    text = side(frame_of(study_of((60, 60), (81, 81))))
    assert "Best yield 81" in text and "Best · trial 7" in text
    assert "about" not in text and "±" not in text


def test_a_pending_repeat_is_shown_as_one():
    study = study_of(LUCKY, STEADY)
    store_of(study).journal.append(Asked(12, {"x": 0.5}))
    frame = frame_of(study, view="Trials")
    assert frame.view.order[:2] == [2, 12]
    assert "Trial 12 · repeats 2" in side(frame) and "12 = 2" in text_of(frame, 52)


async def test_the_verdict_and_the_outlook_are_whole_at_80_by_24():
    async with using(study_of(LUCKY, STEADY), size=(80, 24)) as user:
        for view in "Progress", "Importance", "Fit":
            await user.click(view)
            await user.sees(user.app.main.frame.view.remark[1])
