"""The values that a lesson's sliders and switches can take, which the sidebar draws and the keys step through."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from botui.core.strategy import KernelName, Strategy
from botui.engine.acquire.classic import ACQUISITIONS
from botui.engine.textbook import is_off_scale
from botui.lessons import Lesson

ACQUISITION_LABELS = {name: acquisition.label for name, acquisition in ACQUISITIONS.items()}
KERNEL_LABELS: dict[KernelName, str] = {
    "rbf": "RBF",
    "matern52": "Matérn 5/2",
    "matern32": "Matérn 3/2",
    "matern12": "Matérn 1/2",
}
# The stops of the sliders. Those of ℓ are percentages of the width of the lesson's range.
LENGTH_SCALE_PERCENTS = 2, 2.5, 3, 3.5, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 18, 20, 25, 30, 35, 40, 45, 50
XI_STOPS = 0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.5, 0.7, 1
NOISE_STOPS = 0, 0.01, 0.02, 0.05, 0.08, 0.12, 0.2, 0.3, 0.4, 0.5, 0.7, 1  # for a function of about unit size
KAPPA_STOPS = tuple(quarters / 4 for quarters in range(21))


@dataclass(frozen=True)
class Slider:
    """A slider with evenly spaced stops. They are round values, so that a reader can recompute what is shown."""

    name: str
    symbol: str
    stops: tuple[float, ...]  # in rising order

    @property
    def label(self) -> str:
        """The name with its symbol, such as "Length scale ℓ"."""
        return f"{self.name} {self.symbol}"

    def share_of(self, value: float) -> float:
        """Where a value lies along the track, from 0 at the left to 1 at the right."""
        return float(np.interp(value, self.stops, np.linspace(0, 1, len(self.stops))))

    def stop_at(self, share: float) -> float:
        """The value of the stop nearest to a share of the track."""
        return self.stops[round(share * (len(self.stops) - 1))]


def next_stop(stops: tuple[float, ...], value: float, direction: int) -> float:
    """The first of some rising stops above a value (direction 1) or below it (−1), or else the value itself."""
    return next((stop for stop in stops[::direction] if direction * (stop - value) > 1e-9 * stop), value)


@lru_cache(maxsize=16)
def sliders(lesson: Lesson) -> dict[str, Slider]:
    """A lesson's sliders, by the name of the field of `Strategy` that each one sets."""
    length_scales = tuple(float(f"{percent * lesson.width / 100:.3g}") for percent in LENGTH_SCALE_PERCENTS)
    by_field = {"length_scale": Slider("Length scale", "ℓ", length_scales)}
    if not lesson.second_formula:  # two objectives use the expected hypervolume improvement, which has nothing to set
        by_field |= {"xi": Slider("Explore", "ξ", XI_STOPS), "kappa": Slider("Explore", "κ", KAPPA_STOPS)}
    sizes = np.abs(np.nan_to_num(lesson.on_grid()[1]))
    unit = 10 ** np.floor(np.log10(sizes.max())) if is_off_scale(sizes) else 1
    return by_field | {"noise": Slider("Noise", "n", tuple(float(f"{stop * unit:.3g}") for stop in NOISE_STOPS))}


def exploration_field(strategy: Strategy) -> str:
    """The field of the strategy whose slider is shown, "kappa" or "xi". An acquisition that uses neither shows ξ."""
    return ACQUISITIONS[strategy.acquisition].exploration or "xi"
