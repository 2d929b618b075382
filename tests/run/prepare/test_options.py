"""`RunOptions`: parsing it from what is typed, and the one rule for overriding."""

from pathlib import Path

import pytest

from botui import Real
from botui.cli.verbs.run import run
from botui.core.definition import Change
from botui.core.events import Command
from botui.request.options import DefinitionFlags
from botui.run.prepare.options import RunOptions


def typed(**options):
    return RunOptions.parse(Change(), options)


def test_every_flag_has_a_field_and_every_field_a_flag():
    flags = {param.name for param in run.params} - DefinitionFlags.__optional_keys__
    assert flags == set(RunOptions.__struct_fields__) - {"change", "folder"}


def test_what_is_given_later_replaces_only_its_own_option():
    earlier = typed(trials=9, time="1h", stop_early=True, starts=["x=1", "x=2"])
    later = typed(time="2m", stop_early=False, starts=["x=3"])
    assert later.applied_to(earlier) == RunOptions(trials=9, time=120, stop_early=False, starts=({"x": "3"},))


@pytest.mark.parametrize("name", ["env", "patterns", "earlier", "describe"])
def test_options_with_names_merge_by_name(name):
    merged = typed(**{name: ["b=3", "c=4"]}).applied_to(typed(**{name: ["a=1", "b=2"]}))
    assert getattr(merged, name) == {"a": "1", "b": "3", "c": "4"}


def test_the_definition_merges_as_a_change_does():
    earlier = RunOptions(change=Change({"x": Real(0, 1), "y": Real(0, 1)}, where=("x < y",), seed=1))
    later = RunOptions(change=Change({"x": Real(0, 2)}, seed=2))
    assert later.applied_to(earlier).change == Change({"x": Real(0, 2), "y": Real(0, 1)}, where=("x < y",), seed=2)


def test_an_empty_value_clears_an_option():
    earlier = typed(argv=("job",), env=["A=1"], patterns=["y=(.+)"], templates=["a.in"], timeout="1m", dask="address")
    cleared = typed(env=[""], patterns=[""], templates=[""], timeout="", dask="")
    assert cleared.applied_to(earlier).command() == Command(("job",), str(Path.cwd()))
