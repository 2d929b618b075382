"""botui's search as an Optuna sampler: a second way to the engine's arrays, beside `study/adapter.py`.

sampler    when a trial is planned, and how the plan is kept
plans      a trial's plan, and the settings that trials have or are about to get
axes       Optuna's distributions as parameters
branches   the space and its conditions, as far as the trials show them
adapter    from trials to a `Problem`
"""

from importlib.util import find_spec

__all__ = ["OptunaSampler"]

if find_spec("optuna"):
    from botui.sampler.sampler import OptunaSampler
else:

    class OptunaSampler:  # type: ignore[no-redef]
        """Needs Optuna. The name exists without it, since `help` and completion look at every name of a module."""

        def __init__(self, *args: object, **kwargs: object) -> None:
            raise ModuleNotFoundError("OptunaSampler needs Optuna; install it with: pip install 'botui[optuna]'")
