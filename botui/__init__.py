"""Bayesian optimisation that you can watch."""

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

_HOMES = dict.fromkeys(__all__, "botui.api") | {"OptunaSampler": "botui.sampler"}


def __getattr__(name: str) -> object:
    """Load the API on first use, so that `botui --help` waits for none of it."""
    if name not in _HOMES:
        raise AttributeError(f"module 'botui' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*_HOMES, *(name for name in globals() if name.startswith("__"))]
