"""The Importance view."""

from botui.report import sentences
from botui.study.analysis.answer import Answer
from botui.study.analysis.model import Model
from tests.stores import store_of
from tests.ui.looking import figure_of, frame_of, text_of


def test_importance_ranks_and_hints(bowl):
    ranks = figure_of(frame_of(bowl, view="Importance")).entries
    assert ranks[0].name == "a" and ranks[0].high > 0.9 and not ranks[0].remarks
    assert {rank.name: rank.remarks for rank in ranks} == sentences.importance_caveats(
        Answer(store_of(bowl).state), *store_of(bowl).state.outcomes
    )
    text = text_of(frame_of(bowl, view="Importance"), 52, 20)
    assert all(
        sentences.importance_percent(effect) in text
        for effect in Model(store_of(bowl).state).of("value").effects.values()
    )
