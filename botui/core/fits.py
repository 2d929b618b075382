"""The keys of a search's surrogates, and of the warm starts that one proposal hands to the next."""

from enum import Enum, auto
from typing import NamedTuple, TypeAlias


class Auxiliary(Enum):
    """An outcome that the search models for its own use, beside the metrics that the user named."""

    FAILURE = auto()  # 1 where a trial failed, and 0 where it succeeded
    COST = auto()  # the logarithm of the seconds that a trial took; modelled only under a time budget


OutcomeKey: TypeAlias = str | Auxiliary  # a metric's name, or an auxiliary outcome
WarmStart: TypeAlias = tuple[float, ...]  # a checksum of the data that were fitted, followed by the hyperparameters


class FitKey(NamedTuple):
    """Identifies one surrogate of a search."""

    outcome: OutcomeKey
    narrowed: bool = False  # whether the surrogate leaves out results that lie outside a narrowed search region


WarmStarts: TypeAlias = dict[FitKey, WarmStart]
