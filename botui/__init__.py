"""Bayesian optimisation that you can watch."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from botui.api import Choice, Exhausted, Integer, Real, Study, Trial
    from botui.sampler import OptunaSampler as OptunaSampler

__all__ = ["Choice", "Exhausted", "Integer", "Real", "Study", "Trial"]  # `import *` must not need Optuna

_HOMES = dict.fromkeys(__all__, "botui.api") | {"OptunaSampler": "botui.sampler"}


def __getattr__(name: str) -> object:
    """Load the API on first use, so that `botui --help` waits for none of it."""
    if name not in _HOMES:
        raise AttributeError(f"module 'botui' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*_HOMES, *(name for name in globals() if name.startswith("__"))]
