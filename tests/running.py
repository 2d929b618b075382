from botui import Study
from botui.core.definition import Change
from botui.core.goals import Objective
from botui.journal import FileJournal
from botui.run.prepare import Request, prepare


def prepared(path, space, metric, command, total=None, seed=None, starts=()):
    """A study to minimise a command's metric, as `botui run` leaves it before the first trial."""
    study = Study.over(FileJournal(path))
    prepare(study, Request(Change(space, (Objective(metric, "minimize"),), seed=seed), command, total, starts))
    return study
