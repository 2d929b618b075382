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
class Stairs:
    """Level and upright stretches from corner to corner. They run through the middles of cells, as marks do."""

    x: ArrayLike
    y: ArrayLike
    ink: str
    dashed: bool = False
    label: str = ""


@dataclass(frozen=True)
class Tag:
    """A few characters beside a point, where the chart has room for them."""

    x: float
    y: float
    ink: str
    text: str
    label: str = ""


@dataclass(frozen=True)
class Numbers:
    """1, 2, 3... beside some points, over anything but a mark. Close neighbours share a tag."""

    x: ArrayLike
    y: ArrayLike
    ink: str
    label: str = ""


@dataclass(frozen=True)
class Marks:
    x: ArrayLike
    y: ArrayLike
    ink: str
    glyph: str
    label: str = ""
    arrows: bool = False  # whether a mark beyond an edge, which stays on it, becomes an arrow


@dataclass(frozen=True)
class GuideLine:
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
class Area:
    """Shaded boxes, each between two values of x and two of y.

    A `barred` area leaves out the cells of its edges, since a mark there may lie on the allowed side. Without colour it
    is hatched, and others do not show.
    """

    x: tuple[ArrayLike, ArrayLike]
    y: tuple[ArrayLike, ArrayLike]
    ink: str
    barred: bool = False
    label: str = ""


@dataclass(frozen=True)
class Heat:
    """Values on an even grid over the whole chart, the lowest row first, coloured along `scale`."""

    values: Array
    scale: Axis
    label: str = ""


Layer: TypeAlias = Line | Stairs | Tag | Numbers | Marks | GuideLine | Band | Area | Heat
SHADES = 24  # the colours of a heat map are named heat0 to heat23
