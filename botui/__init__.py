"""Bayesian optimisation that you can watch."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from botui.api import Choice, Exhausted, Integer, Real, Study, Trial

__all__ = ["Choice", "Exhausted", "Integer", "Real", "Study", "Trial"]


def __getattr__(name: str) -> object:
    """Load the API on first use, so that `botui --help` waits for none of it."""
    if name not in __all__:
        raise AttributeError(f"module 'botui' has no attribute {name!r}")
    return getattr(import_module("botui.api"), name)
