"""Compares what each of botui's interfaces recommends."""

import json
import re

from botui.ui.frames.frame import FrameBuilder, Session
from botui.ui.views.shared.scene import ViewState
from tests.stores import store_of


def named_everywhere(call, study):
    """Check that every interface recommends the same trial of the study in the file "s", and return it."""
    pick = study.recommended
    assert json.loads(call("status", "s", "--json").stdout)["recommended"] == pick.id
    assert json.loads(call("recommend", "s").stdout) == pick.params
    for flags in [], ["--explain"]:
        text = call("status", "s", *flags).stdout
        assert int(re.search(r"^(?:Best|Recommended|Most room): .*? in trials? (\d+)", text, re.M)[1]) == pick.id
    assert (
        FrameBuilder().build(0, Session("", store_of(study)), ViewState("Progress")).scene.highlight.trial.id == pick.id
    )
    return pick
