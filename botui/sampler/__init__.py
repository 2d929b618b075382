"""botui's search as an Optuna sampler. This is a second adapter to the engine, beside `study/problem.py`.

sampler      the sampler itself: when a trial's setting is planned
plans        a trial's plan, and the values that it has asked for so far
dimensions   Optuna's distributions as botui's parameters
branches     the space and its conditions, inferred from the trials
adapter      from Optuna's trials to the engine's `Problem`
internals    every use of Optuna's private interface
"""

from importlib.util import find_spec

__all__ = ["OptunaSampler"]

if find_spec("optuna"):
    from botui.sampler.sampler import OptunaSampler
else:

    class OptunaSampler:  # type: ignore[no-redef]
        """botui's search as an Optuna sampler, which needs Optuna: `pip install 'botui[optuna]'`.

        This placeholder exists without Optuna, since `help` and completion look at every name of a module.
        """

        def __init__(self, *args: object, **kwargs: object) -> None:
            raise ModuleNotFoundError("OptunaSampler needs Optuna; install it with: pip install 'botui[optuna]'")
