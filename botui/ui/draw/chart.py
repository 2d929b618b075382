"""A chart as plain values: two axes and some layers, later ones on top. Values that are not finite leave gaps."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from numpy.typing import ArrayLike

from botui.core.arrays import Array
from botui.ui.draw.axis import Axis


@dataclass(frozen=True)
class Line:
    x: ArrayLike
    y: ArrayLike
    ink: str
    stroke: Literal["thick", "thin", "faint", "dashed", "dotted"] = "thin"
    label: str = ""


@dataclass(frozen=True)
class Marks:
    x: ArrayLike
    y: ArrayLike
    ink: str
    glyph: str
    label: str = ""


@dataclass(frozen=True)
class Rule:
    """A line right across the chart, at `x` or at `y`."""

    ink: str
    glyph: str
    x: float | None = None
    y: float | None = None
    label: str = ""


@dataclass(frozen=True)
class Band:
    """Shading from `low` to `high`: along a curve, or with `bars` as a separate bar at each x."""

    x: ArrayLike
    low: ArrayLike
    high: ArrayLike
    ink: str
    bars: bool = False
    label: str = ""


@dataclass(frozen=True)
class Heat:
    """Values on an even grid over the whole chart, the lowest row first, coloured along `scale`."""

    values: Array
    scale: Axis
    label: str = ""


Layer: TypeAlias = Line | Marks | Rule | Band | Heat
SHADES = 24  # the colours of a heat map are named heat0 to heat23
