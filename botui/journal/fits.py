"""The names under which a study stores its warm starts. They are part of the file format, so they must not change."""

from collections.abc import Collection, Mapping

from botui.core.fits import Auxiliary, FitKey, WarmStart, WarmStarts

AUXILIARY_NAMES = {Auxiliary.FAILURE: "", Auxiliary.COST: " cost"}  # no metric has either name
NARROWED_SUFFIX = " within reach"


def encode_fits(fits: WarmStarts) -> dict[str, WarmStart]:
    """The warm starts under their stored names, in the same order."""
    return {_stored_name(key): warm for key, warm in fits.items()}


def decode_fits(stored: Mapping[str, WarmStart], metrics: Collection[str]) -> WarmStarts:
    """The stored warm starts of these metrics and of the auxiliary outcomes, under their typed keys."""
    keys = [FitKey(outcome, narrowed) for narrowed in (False, True) for outcome in (*metrics, *Auxiliary)]
    return {key: stored[_stored_name(key)] for key in keys if _stored_name(key) in stored}


def _stored_name(key: FitKey) -> str:
    name = AUXILIARY_NAMES[key.outcome] if isinstance(key.outcome, Auxiliary) else key.outcome
    return name + NARROWED_SUFFIX if key.narrowed else name
