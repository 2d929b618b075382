"""The forms for a result and for a new experiment, with several outcomes or conditional parameters."""

from botui import Study
from tests.ui.driving import using
from tests.ui.studies import CONDITIONAL_SPACE, TWO_OBJECTIVES, study_of_outcomes


async def test_results_may_be_left_out_filled_in_and_taken_back(tmp_path):
    study = study_of_outcomes([], path=tmp_path / "s.jsonl")
    async with using(study, size=(80, 24)) as user:
        await user.press("space")
        await user.sees("ctrl+s saves")
        await user.press("ctrl+s")
        await user.sees("Enter one result at least")
        await user.press("tab", "tab", "9", "o", "enter")
        await user.sees("purity: A result must be a number")
        await user.press("backspace", "9", "enter")
        await user.until(lambda: study.trials[0].state == "done")
        assert study.trials[0].metrics == {"purity": 99}
        await user.press("e", "7", "tab", "2", "tab", "backspace", "enter")
        await user.until(lambda: study.trials[0].metrics == {"yield": 7, "cost": 2})
        await user.press("u")
        await user.sees("yield 7, cost 2, purity missing")


async def test_a_form_of_26_results_fits_a_small_screen(tmp_path):
    objectives, require = dict.fromkeys("abcdef", "minimize"), [f"r{i} <= 1" for i in range(20)]
    study = study_of_outcomes([], objectives, require, path=tmp_path / "s.jsonl")
    async with using(study, size=(80, 24)) as user:
        await user.press("n", "1", "tab", "0", "tab", "5", "up", "up", "up", "up", "up")
        await user.sees("r19", "Save Cancel")
        await user.press("3", "ctrl+s")
        await user.until(lambda: study.trials)
    assert (study.trials[0].params, study.trials[0].metrics) == ({"x": 1, "z": 0}, {"a": 5, "r19": 3})


async def test_a_new_experiment_may_fail_in_one_outcome_and_await_another(tmp_path):
    study = study_of_outcomes([], TWO_OBJECTIVES | {"waste": "minimize"}, path=tmp_path / "s.jsonl")
    async with using(study, size=(80, 24)) as user:
        await user.press("n", "1", "tab", "0", "tab", "5", "tab", "2", "tab", *"failed", "ctrl+s")
        await user.sees("Unchecked · lacks purity")
    assert (study.trials[0].metrics, study.trials[0].lacking) == ({"yield": 5, "cost": 2}, ("waste",))


async def test_the_form_asks_only_for_what_applies_however_fast_it_is_typed(tmp_path):
    async with using(Study(CONDITIONAL_SPACE, path=tmp_path / "s"), size=(80, 24)) as user:
        await user.press("n")
        await user.sees("solver adam,sgd")
        assert [field.display for field in user.app.screen.query(".field")].count(True) == 2  # solver and the result
        await user.press(*"adam")
        await user.sees("beta 0.8..1")
        await user.press("enter", *"0.9", "up")
        user.type_at_once(*"sgd", "enter", *"0.7", "enter", *"True", "enter", "3", "enter")
        await user.until(lambda: user.study.trials)
        assert user.study.trials[0].params == {"nesterov": True, "solver": "sgd", "momentum": 0.7}
