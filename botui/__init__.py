"""Bayesian optimisation that you can watch.

A study proposes the settings to try, and learns from their results:

    >>> from botui import Real, Study
    >>> study = Study({"x": Real(-2, 2)}, "minimize", seed=0)
    >>> for _ in range(12):
    ...     trial = study.ask()
    ...     trial = study.tell(trial, (trial.params["x"] - 1) ** 2)
    >>> round(study.best.params["x"], 1)
    1.0

These are the public names, and `help()` on each says more. The modules inside the package are botui's own.

    Study                   Proposes trials, records their results, and says which setting is best.
    Real, Integer, Choice   The kinds of parameter.
    Trial                   One setting, and what became of it.
    Estimate                A prediction with its band, as `Study.predict` gives for each outcome.
    Confirmation            What `Study.confirm` returns.
    Contender, Sample       One setting of a confirmation, and its results in one outcome.
    BotuiError              The error for a wrong call or unusable input.
    Exhausted               The error when nothing new is left to try.
    OptunaSampler           botui's search as a sampler for Optuna.

In a terminal, `botui --help` lists the commands.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from botui.api import (
        BotuiError,
        Choice,
        Confirmation,
        Contender,
        Estimate,
        Exhausted,
        Integer,
        Real,
        Sample,
        Study,
        Trial,
    )
    from botui.sampler import OptunaSampler as OptunaSampler

# OptunaSampler is left out, so that `import *` does not need Optuna.
__all__ = [
    "BotuiError",
    "Choice",
    "Confirmation",
    "Contender",
    "Estimate",
    "Exhausted",
    "Integer",
    "Real",
    "Sample",
    "Study",
    "Trial",
]

# The module from which each public name is imported on first use.
_MODULES = dict.fromkeys(__all__, "botui.api") | {"OptunaSampler": "botui.sampler"}


def __getattr__(name: str) -> object:
    """Import a public name on first use, so that `botui --help` waits for none of them."""
    if name not in _MODULES:
        raise AttributeError(f"module 'botui' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    """List the public names, loaded or not, for `help()` and completion."""
    return [*_MODULES, *(name for name in globals() if name.startswith("__"))]
