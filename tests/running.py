"""Studies that are ready to run a command, for the tests and benchmarks of runners."""

from botui.core.definition import Change
from botui.core.goals import Objective
from botui.journal import FileJournal
from botui.run.prepare.options import RunOptions
from botui.run.prepare.study import RunRequest, prepare_study
from botui.study.store import Store
from tests.stores import public

# Nine trials fall smoothly to clearly different levels. The tenth is far worse, and hangs unless it is stopped.
CURVES = """awk 'BEGIN { for (step = 1; step <= ({trial} < 9 ? 30 : 20); step++)
    print "y:", ({trial} < 9 ? 1 - {trial} / 10 : 100) + 1 / step }'; [ {trial} -lt 9 ] || exec sleep 30; : {x}"""


def prepared_study(path, space, metric, command, total=None, seed=None, starts=()):
    """A study to minimise a command's metric, as `botui run` leaves it before the first trial."""
    store = Store(FileJournal(path))
    change = Change(space, (Objective(metric, "minimize"),), seed=seed)
    prepare_study(store, RunRequest(RunOptions(change=change, trials=total), command, starts))
    return public(store)
