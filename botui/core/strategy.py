"""The values that make a study a lesson: a model that is given, not fitted, and a grid to choose from."""

from typing import Literal, TypeAlias

from msgspec import Struct

KernelName: TypeAlias = Literal["rbf", "matern52", "matern32", "matern12"]
AcquisitionName: TypeAlias = Literal["ei", "ucb", "pi", "thompson"]


class Strategy(Struct, frozen=True):
    length_scale: float = 0.1  # ℓ, in the units of the input
    variance: float = 1.0  # s²
    noise: float = 0.0  # n; at zero, results are exact and no input is sampled twice
    kernel: KernelName = "rbf"
    acquisition: AcquisitionName = "ei"
    kappa: float = 2.0
    xi: float = 0.01
    grid: int = 200  # inputs along each parameter, ends included
